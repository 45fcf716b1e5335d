package gitsync

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// markerFile is in a private directory for as long as it is the one that we made.
const markerFile = "parallel-cc"

// journalLength is how much of the host's reflog a sandbox gets.
const journalLength = 100

// Setup is what a private directory depends on besides the repository.
type Setup struct {
	Identity Identity
	// Alternates is where the sandbox finds each of ObjectDirs.
	Alternates []string
	// LFSFilter, with "clean" or "smudge" appended, is the command for LFS files.
	LFSFilter string
	// CleanFilter, with a file's name appended, stands in for the host's other filters.
	CleanFilter string
	// Hidden paths are kept from git, which would see them as empty files.
	Hidden []string
	// Absent paths are tracked, but left out of the sandbox.
	Absent []string
}

// Fill writes the private directory, and the baseline that it starts from.
func (r *Repo) Fill(ctx context.Context, setup Setup) error {
	host, err := r.readHost(ctx)
	if err != nil {
		return err
	}
	if err := r.markAbsent(ctx, setup.Absent); err != nil {
		return err
	}
	r.Hidden, r.LFSFilter, r.CleanFilter = setup.Hidden, setup.LFSFilter, setup.CleanFilter
	r.first.baseline = r.stateFiles(ctx, host)
	r.first.private = maps.Clone(r.first.baseline)
	maps.Copy(r.first.private, r.supportFiles(host, setup))
	return r.writeFirst()
}

// Clone returns the repository as Fill found it, with directories of its own in dir.
func (r *Repo) Clone(dir string) (*Repo, error) {
	clone := *r
	clone.Dir, clone.Pinned = dir, ""
	return &clone, clone.writeFirst()
}

func (r *Repo) writeFirst() error {
	r.isRetained = r.retainObjects()
	errs := []error{putAll(r.baseline(), r.first.baseline), r.writeIndex(r.baseline()), putAll(r.Private(), r.first.private), r.writeIndex(r.Private())}
	errs = append(errs, put(r.Dir, sharedFile, r.sharedSettings().String()))
	for _, dir := range []string{"refs/heads", "refs/tags", "objects/pack", "hooks"} {
		errs = append(errs, os.MkdirAll(filepath.Join(r.Private(), dir), 0o755))
	}
	return errors.Join(errs...)
}

// files maps a name in a git directory to its content.
type files map[string]string

func putAll(dir string, all files) error {
	var errs []error
	for name, content := range all {
		errs = append(errs, put(dir, name, content))
	}
	return errors.Join(errs...)
}

func (r *Repo) stateFiles(ctx context.Context, host *hostState) files {
	s := host.state
	s.refs, s.steps = maps.Clone(s.refs), r.pausedSteps(s.head)
	maps.DeleteFunc(s.refs, func(name, _ string) bool { return isPerWorktree(name) })
	all := s.files()
	all["logs/HEAD"] = r.recentJournal(ctx)
	return all
}

// files returns those that readState reads, but for the index.
func (s *state) files() files {
	var packed strings.Builder
	packed.WriteString("# pack-refs with: sorted \n")
	for _, name := range slices.Sorted(maps.Keys(s.refs)) {
		packed.WriteString(s.refs[name] + " " + name + "\n")
	}
	all := files{
		"HEAD": s.head.String() + "\n", "packed-refs": packed.String(), "logs/HEAD": formatLog(s.journal),
		markerFile: "This git directory is a sandbox's own. Its work goes to the real one when the command ends.\n",
	}
	if len(s.stashes) > 0 {
		all[stashRef], all["logs/"+stashRef] = s.stashes[len(s.stashes)-1].to+"\n", formatLog(s.stashes)
	}
	maps.Copy(all, s.notes)
	maps.Copy(all, s.steps)
	return all
}

func isPerWorktree(name string) bool {
	return strings.HasPrefix(name, "refs/bisect/") || strings.HasPrefix(name, "refs/worktree/") || strings.HasPrefix(name, "refs/rewritten/")
}

// recentJournal serves `git switch -`. Git logs a pull with the URL as it was typed.
func (r *Repo) recentJournal(ctx context.Context) string {
	if r.usesReftable() {
		return scrubURLs(formatLog(r.readReftableJournal(ctx)))
	}
	entries := strings.SplitAfter(readIn(r.GitDir, "logs/HEAD"), "\n")
	return scrubURLs(strings.Join(entries[max(0, len(entries)-journalLength):], ""))
}

func (r *Repo) supportFiles(host *hostState, setup Setup) files {
	settings := slices.Concat(r.config.format(), r.config.forSandbox(setup.Identity), r.filterSettings(), config{
		// Work in the background would be killed with the command.
		{key: "gc.auto", value: "0"}, {key: "maintenance.auto", value: "false"},
	})
	excludes := r.excludes()
	for _, path := range setup.Hidden {
		excludes += ExactPattern(path) + "\n"
	}
	all := files{"config": settings.String(), "objects/info/alternates": lines(setup.Alternates), "info/exclude": excludes}
	for name, content := range (files{
		"shallow":              readIn(r.CommonDir, "shallow"),
		"info/sparse-checkout": readIn(r.GitDir, "info/sparse-checkout"),
		"info/attributes":      strings.TrimSpace(r.config.userFile("core.attributesfile", "attributes") + "\n" + readIn(r.CommonDir, "info/attributes")),
	}) {
		if content != "" {
			all[name] = content
		}
	}
	for name, target := range host.symbolic {
		all[name] = "ref: " + target + "\n"
	}
	// So that git inside refuses a branch that is checked out elsewhere, as the host's would.
	for i, branch := range slices.Sorted(maps.Keys(host.elsewhere)) {
		if host.busy[branch] != "" { // a kept sandbox may outlast that; the import checks again
			continue
		}
		stub := "worktrees/host-" + strconv.Itoa(i) + "/"
		all[stub+"HEAD"], all[stub+"commondir"] = "ref: "+branch+"\n", "../..\n"
		all[stub+"gitdir"], all[stub+"locked"] = host.elsewhere[branch]+"/.git\n", "it is on the host\n"
	}
	return all
}

// ExactPattern returns the line of an ignore file for one path.
func ExactPattern(path string) string {
	return "/" + strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "{", `\{`, " ", `\ `, "\n", "?").Replace(path)
}

// markAbsent keeps git from taking files that were left out for deleted.
func (r *Repo) markAbsent(ctx context.Context, paths []string) error {
	if len(paths) == 0 {
		return nil
	}
	g, err := r.neutral()
	if err != nil {
		return err
	}
	if err := r.writeIndex(g.dir); err != nil {
		return err
	}
	if _, err := g.In(r.Top()).Feed(ctx, JoinNUL(paths), "update-index", "--skip-worktree", "-z", "--stdin"); err != nil {
		return fmt.Errorf("leave out tracked files: %w", err)
	}
	r.index, err = os.ReadFile(filepath.Join(g.dir, "index"))
	return err
}

// Freeze stands in for a read-only mount, in a copy. Locks can be removed, so
// whatever is done all the same is imported, or parked, and not lost.
func (r *Repo) Freeze() error {
	locks := files{"index.lock": "", "HEAD.lock": ""}
	maps.Copy(r.first.private, locks)
	r.ReadOnly = ""
	return putAll(r.Private(), locks)
}
