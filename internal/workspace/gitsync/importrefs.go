package gitsync

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"parallel-cc/internal/workspace/gitsync/gitdir"
)

const (
	tagPrefix       = "refs/tags/"
	remoteRefPrefix = "refs/remotes/"
	notesPrefix     = "refs/notes/"
)

const reasonDamaged = "the sandbox's git directory was damaged or replaced"

// refChange is a change of one ref from one object to another. An empty value means that the ref does not exist.
type refChange struct{ name, from, to string }

func (c refChange) isDeletion() bool { return c.to == "" }

// command returns the line for `git update-ref --stdin`, which fails unless the ref still has its old value.
func (c refChange) command() string {
	switch {
	case c.isDeletion():
		return "delete " + c.name + " " + c.from
	case c.from == "":
		return "create " + c.name + " " + c.to
	}
	return "update " + c.name + " " + c.to + " " + c.from
}

// isImportable reports whether a sandbox may change a ref on the host. Other refs can change what the host's git shows,
// as those in refs/replace/ do.
func isImportable(ref string) bool {
	return hasAnyPrefix(ref, gitdir.BranchPrefix, tagPrefix, remoteRefPrefix, notesPrefix) || isToolRef(ref)
}

// isToolRef reports whether a ref is one in which a tool keeps its own data, and to which git gives no meaning.
func isToolRef(ref string) bool {
	namespaces := []string{
		"jj",                 // Jujutsu
		"branchless",         // git-branchless
		"bugs", "identities", // git-bug
		"stacks", "patches", // Stacked Git
		"branch-metadata",                   // Graphite
		"spice",                             // git-spice
		"exps",                              // DVC
		"original",                          // git filter-branch
		"prefetch",                          // git maintenance
		"pull", "merge-requests", "changes", // fetched from GitHub, GitLab and Gerrit
	}
	namespace, _, isBelow := strings.Cut(strings.TrimPrefix(ref, "refs/"), "/")
	return isBelow && slices.Contains(namespaces, namespace)
}

func missingObjectError(ref string) error {
	return fmt.Errorf("%s points to a missing object", ref)
}

// refImporter creates, moves and deletes the host's refs. A change that it cannot make becomes a pending ref.
type refImporter struct {
	changes  *changes
	host     *hostState
	neutral  Git
	types    objectTypes
	reviewer *reviewer
	refs     *refWriter
	report   *report
	// checkoutObstacle is the reason why the branch that the host has checked out must not move, or "".
	checkoutObstacle string
}

func (im *importer) newRefImporter(checkoutObstacle string) *refImporter {
	return &refImporter{
		changes:          im.changes,
		host:             im.host,
		neutral:          im.neutral,
		types:            im.objects.types,
		reviewer:         im.reviewer,
		refs:             im.refs,
		report:           im.report,
		checkoutObstacle: checkoutObstacle,
	}
}

func (r *refImporter) importAll(ctx context.Context) {
	// If the checkout does not follow, the sandbox's files are uncommitted in the work tree, and `git merge` refuses to
	// overwrite them.
	mergeCommand := commandGitMerge
	if r.checkoutObstacle != "" {
		mergeCommand = commandSandboxMerge
	}
	var deletions, updates []refChange
	for _, change := range r.changes.refs() {
		if change.to == r.host.Refs[change.name] || gitdir.IsPerWorktree(change.name) {
			continue
		}
		obstacle := r.obstacle(change)
		switch {
		case !change.isDeletion() && !r.types.exists(change.to):
			r.report.addError(missingObjectError(change.name))
		case obstacle != "":
			r.refuse(ctx, change, obstacle, mergeCommand)
		case change.isDeletion():
			deletions = append(deletions, change)
		default:
			updates = append(updates, change)
		}
	}
	// Deletions come first, because a ref a/b cannot be created while the ref a exists.
	r.apply(ctx, r.saveOrphans(ctx, deletions, updates))
	r.apply(ctx, updates)
}

func (r *refImporter) importBranch(ctx context.Context, name string) {
	change := r.changes.ref(gitdir.BranchPrefix + name)
	if change.to == change.from {
		return
	}
	if !r.types.isCommit(change.to) {
		r.report.addError(errors.New(name + " does not point to a commit"))
		return
	}
	if obstacle := r.obstacle(change); obstacle != "" {
		r.refuse(ctx, change, obstacle, commandGitMerge)
		return
	}
	r.apply(ctx, []refChange{change})
}

// obstacle returns the reason why a change must not be made on the host, or "".
func (r *refImporter) obstacle(change refChange) string {
	ref := change.name
	short := gitdir.ShortName(ref)
	switch {
	case r.changes.sandbox.Damaged:
		return reasonDamaged
	case strings.HasPrefix(ref, gitdir.WorktreeHeadPrefix):
		return "worktrees added in the sandbox are not synced to the host"
	case !isImportable(ref), r.host.symbolicRefs[ref] != "":
		return "a sandbox is not allowed to change " + ref
	case r.reviewer.objectionTo(change.to) != "":
		return r.reviewer.objectionTo(change.to)
	case r.host.Refs[ref] != change.from:
		return short + " changed on the host during the run"
	case r.host.busy[ref] != "":
		return short + " is being " + r.host.busy[ref] + " in " + r.host.checkedOutIn[ref]
	case r.host.checkedOutIn[ref] != "":
		return short + " is checked out in " + r.host.checkedOutIn[ref]
	case ref == r.host.Head.Branch:
		return r.checkoutObstacle
	}
	return ""
}

// refuse leaves the host's ref as it is, and keeps the sandbox's value as a pending ref.
func (r *refImporter) refuse(ctx context.Context, change refChange, reason string, mergeCommand takeCommand) {
	switch {
	case change.isDeletion():
		r.report.notef("%s was deleted in the sandbox, but not on the host: %s", gitdir.ShortName(change.name), reason)
	case gitdir.IsBranch(change.name):
		r.refs.savePending(ctx, change.name, change.to, reason, mergeCommand)
	default:
		r.refs.savePending(ctx, change.name, change.to, reason, commandShow)
	}
}

// apply makes the changes in one transaction. If git rejects that, it splits the list to find the changes at fault, and
// refuses only those.
func (r *refImporter) apply(ctx context.Context, changes []refChange) {
	if len(changes) == 0 {
		return
	}
	var commands []string
	for _, change := range changes {
		commands = append(commands, change.command())
	}
	err := r.refs.update(ctx, commands...)
	switch {
	case err == nil:
		applyToMap(r.host.Refs, changes)
	case len(changes) == 1:
		r.refuse(ctx, changes[0], err.Error(), commandGitMerge)
	default:
		half := len(changes) / 2
		r.apply(ctx, changes[:half])
		r.apply(ctx, changes[half:])
	}
}

func applyToMap(refs map[string]string, changes []refChange) {
	for _, change := range changes {
		if change.isDeletion() {
			delete(refs, change.name)
		} else {
			refs[change.name] = change.to
		}
	}
}

// saveOrphans creates pending refs for the commits that only a deleted ref reaches, because git deletes the reflog
// together with the ref. It returns the deletions that are then safe.
func (r *refImporter) saveOrphans(ctx context.Context, deletions, updates []refChange) []refChange {
	if len(deletions) == 0 {
		return nil
	}
	orphans, err := r.findOrphans(ctx, deletions, updates)
	if err != nil {
		r.report.addError(err)
		return nil
	}
	var safe []refChange
	for _, deletion := range deletions {
		// A remote-tracking ref is only a copy of what the remote had.
		if orphans[deletion.from] && !strings.HasPrefix(deletion.name, remoteRefPrefix) {
			name := "deleted/" + strings.TrimPrefix(deletion.name, "refs/")
			reason := gitdir.ShortName(deletion.name) + " was deleted in the sandbox, and no other ref has its commits"
			if saved := r.refs.savePending(ctx, name, deletion.from, reason, commandShow); !saved {
				continue
			}
		}
		safe = append(safe, deletion)
	}
	return safe
}

// findOrphans returns the commits and tags that no ref of the host will reach after the deletions and the updates.
func (r *refImporter) findOrphans(ctx context.Context, deletions, updates []refChange) (map[string]bool, error) {
	remaining := maps.Clone(r.host.Refs)
	applyToMap(remaining, slices.Concat(deletions, updates))
	revisions := excludeRevisions(remaining)
	for _, deletion := range deletions {
		revisions = append(revisions, deletion.from)
	}
	listing, err := r.neutral.RunWithInput(ctx, joinLines(revisions),
		"rev-list", "--objects", "--filter=tree:0", "--no-object-names", "--stdin")
	if err != nil {
		return nil, err
	}
	return setOf(strings.Fields(listing)), nil
}
