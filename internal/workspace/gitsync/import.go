package gitsync

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Outcome is what the user must be told of an import.
type Outcome struct {
	// Parked is work that could not land where the sandbox had put it.
	Parked []Parked
	Notes  []string
	// Restaged holds the paths whose entries in the host's index changed.
	Restaged []string
	// Commits are the new ones on branches and HEAD, newest first.
	Commits []Commit
	// seen is the private directory as the import found it.
	seen *state
}

// Parked is one ref under refs/parallel-cc/.
type Parked struct {
	// Repo is the path of the repository within the checkout.
	Repo   string `json:"repo"`
	Ref    string `json:"ref"`
	Reason string `json:"reason"`
	// Command takes the work from there.
	Command string `json:"command"`
}

// merger is one three-way merge: of what the sandbox did since the baseline,
// into whatever the host is now.
type merger struct {
	*Repo
	Outcome
	label         string
	base, sandbox *state
	host          *hostState
	neutral       Git
	// staged holds the paths whose index entries changed. nil is a removal.
	staged    map[string]*stages
	baseIndex map[string]*stages
	indexErr  error
	// thinned counts the files that a sparse checkout inside took away.
	thinned int
	// types holds the objects that exist, and tainted the reason why a tip must not land.
	types, tainted map[string]string
	// addsWithheld holds the commits that would make git track a withheld file.
	addsWithheld map[string]bool
	rejected     *rejection
	// tracked holds the paths in the host's index, once coversWithheld has read them.
	tracked map[string]bool
	// gitlinks are those of the host's index, once hadGitlink has read them.
	gitlinks []string
	failures []error
}

// Touched reports whether there may be anything to import. It runs no git.
func (r *Repo) Touched() bool {
	m, err := r.compare()
	return err != nil || m != nil
}

// ChangedRefs names the refs that the sandbox moved, made or deleted.
func (r *Repo) ChangedRefs() []string {
	m, _ := r.compare()
	if m == nil {
		return nil
	}
	names := slices.DeleteFunc(m.refNames(), func(name string) bool { return m.base.refs[name] == m.sandbox.refs[name] })
	if m.base.head.String() != m.sandbox.head.String() {
		names = append(names, "HEAD")
	}
	if !slices.Equal(m.base.stashes, m.sandbox.stashes) {
		names = append(names, stashRef)
	}
	return names
}

// compare returns nil if the sandbox changed nothing that matters.
func (r *Repo) compare() (*merger, error) {
	if r.ReadOnly != "" {
		return nil, nil
	}
	m := &merger{Repo: r, types: map[string]string{}, tainted: map[string]string{}, addsWithheld: map[string]bool{}}
	var err error
	if m.base, err = readState(r.baseline()); err != nil {
		return nil, err
	}
	if m.sandbox, err = readState(r.Private()); err != nil {
		return nil, err
	}
	// `git status` rewrites the index without changing what it says.
	if !bytes.Equal(m.base.index, m.sandbox.index) && !m.sandbox.damaged {
		m.indexErr = m.compareIndexes()
	}
	if m.sandbox.sameHistory(m.base) && len(m.staged)+m.thinned == 0 && m.indexErr == nil {
		return nil, nil
	}
	return m, nil
}

// Import brings the sandbox's work home. label names the run under
// refs/parallel-cc/. It overwrites nothing that the host did meanwhile, and can
// be repeated after a failure. The caller keeps other imports out.
func (r *Repo) Import(ctx context.Context, label string) (Outcome, error) {
	m, err := r.compare()
	if m == nil {
		return Outcome{}, err
	}
	m.label = label
	if err := m.prepare(ctx); err != nil {
		return m.Outcome, err
	}
	m.listCommits(ctx)
	follow, err := m.planCheckout(ctx)
	if err != nil {
		return m.Outcome, err
	}
	defer follow.release()
	m.landRefs(ctx, follow)
	m.landStashes(ctx)
	m.landCheckout(ctx, follow)
	m.landUpstreams(ctx)
	if m.thinned > 0 {
		m.note("a change to the sparse checkout stays behind, so %d files show as deleted; repeat it here, or `git restore` them", m.thinned)
	}
	if follow.obstacle == "" {
		m.Restaged = slices.Sorted(maps.Keys(m.staged))
	}
	m.landSteps(ctx, follow.obstacle == "")
	if errors.Join(m.failures...) == nil {
		m.failures = append(m.failures, m.dropRescued(ctx))
	}
	if m.seen = m.sandbox; m.indexErr != nil || m.sandbox.damaged {
		m.seen.index = m.base.index
	}
	return m.Outcome, errors.Join(m.failures...)
}

// prepare brings the objects home. No ref has moved when it returns.
func (m *merger) prepare(ctx context.Context) (err error) {
	if err := m.readConfig(ctx); err != nil {
		return err
	}
	if m.host, err = m.readHost(ctx); err != nil {
		return err
	}
	if m.index, m.indexed, err = m.readHostIndex(ctx); err != nil {
		return err
	}
	if m.neutral, err = m.Repo.neutral(); err != nil {
		return err
	}
	tips, passing := m.tips()
	if err := errors.Join(m.quarantine(ctx), m.restoreRetained(), m.bringLFSHome()); err != nil {
		return err
	}
	if err := m.classify(ctx, slices.Concat(tips, passing, m.stagedBlobs())); err != nil {
		return err
	}
	exists := func(oids []string) []string {
		return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(oids))), func(oid string) bool { return m.types[oid] == "" })
	}
	tips = exists(tips)
	if err := m.importShallow(ctx, tips); err != nil {
		return err
	}
	if err := m.bringHome(ctx, slices.Concat(tips, exists(m.stagedBlobs()))); err != nil {
		return err
	}
	// Commits that only the reflog remembers must not hold up the rest.
	if passing = slices.DeleteFunc(exists(passing), func(oid string) bool { return slices.Contains(tips, oid) }); m.bringHome(ctx, passing) != nil {
		for _, oid := range passing {
			delete(m.types, oid)
		}
	}
	return m.findTainted(ctx, tips)
}

// tips returns the objects that the sandbox's state newly names, and those that
// only its reflog does.
func (m *merger) tips() (tips, passing []string) {
	for name, oid := range m.sandbox.refs {
		if m.base.refs[name] != oid {
			tips = append(tips, oid)
		}
	}
	for _, stash := range missingFrom(m.base.stashes, m.sandbox.stashes) {
		tips = append(tips, stash.to)
	}
	for name, content := range m.sandbox.notes {
		if name == "ORIG_HEAD" {
			passing = append(passing, strings.Fields(content)...)
		} else if namesCommits(name) {
			tips = append(tips, strings.Fields(content)...)
		}
	}
	for _, entry := range missingFrom(m.base.journal, m.sandbox.journal) {
		passing = append(passing, entry.from, entry.to)
	}
	invalid := func(oid string) bool { return !isOID(oid) || isNull(oid) }
	return slices.DeleteFunc(append(tips, m.sandbox.head.commit, m.autostash()), invalid), slices.DeleteFunc(passing, invalid)
}

func (m *merger) note(format string, args ...any) {
	if m.Path != "." {
		format = "in " + strings.ReplaceAll(m.Path, "%", "%%") + ", " + format
	}
	m.Notes = append(m.Notes, fmt.Sprintf(format, args...))
}

// update changes the host's refs, with lines of git update-ref --stdin.
func (m *merger) update(ctx context.Context, message string, commands ...string) error {
	_, err := m.Repo.host().With(m.committer()...).Feed(ctx, lines(commands), "update-ref", "--no-deref", "--create-reflog", "-m", message, "--stdin")
	return err
}

// committer is for reflogs, which git refuses to write for nobody.
func (m *merger) committer() []string {
	who := m.config.identity(Identity{})
	return []string{"GIT_COMMITTER_NAME=" + who[0].value, "GIT_COMMITTER_EMAIL=" + who[1].value}
}

func (m *merger) message() string { return "parallel-cc: run " + m.label }

const parkedPrefix = "refs/parallel-cc/"

// The commands that take parked work.
const (
	gitMerge = "git merge"
	gitShow  = "git show"
	ourMerge = "parallel-cc sandbox merge"
)

// park keeps an object under refs/parallel-cc/, where verb can take it from.
func (m *merger) park(ctx context.Context, name, oid, reason, verb string) bool {
	ref := parkedPrefix + m.label + "/" + strings.TrimPrefix(name, "refs/")
	if err := m.update(ctx, m.message(), "update "+ref+" "+oid); err != nil {
		m.failures = append(m.failures, err)
		return false
	}
	if m.addsWithheld[oid] { // a merge would track the user's file, or overwrite it if git ignores it
		verb = gitShow
	}
	switch {
	case m.Path == ".":
	case verb == ourMerge:
		verb += " --repo " + ShellWord(m.Top())
	default:
		verb = strings.ReplaceAll(verb, "git ", "git -C "+ShellWord(m.Top())+" ")
	}
	m.Parked = append(m.Parked, Parked{Repo: m.Path, Ref: ref, Reason: reason, Command: verb + " " + ShellWord(ref)})
	return true
}

// ShellWord quotes a name that the sandbox chose, for a command that the user may paste.
func ShellWord(word string) string {
	if word != "" && strings.Trim(word, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_./+-") == "" {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

// landUpstreams gives new branches the upstream that they had inside. It is the
// only configuration that comes home.
func (m *merger) landUpstreams(ctx context.Context) {
	var inside config
	for _, name := range slices.Sorted(maps.Keys(m.sandbox.refs)) {
		branch, ok := strings.CutPrefix(name, "refs/heads/")
		if !ok || m.base.refs[name] != "" || m.host.refs[name] != m.sandbox.refs[name] || m.config.get("branch."+branch+".merge") != "" {
			continue
		}
		if inside == nil {
			inside, _ = parseConfig(ctx, m.neutral, readIn(m.Private(), "config"))
		}
		remote, merge := inside.get("branch."+branch+".remote"), inside.get("branch."+branch+".merge")
		if isRefName(merge) && (remote == "." || m.config.get("remote."+remote+".url") != "") {
			// A branch without its upstream is no lost work.
			_, _ = m.Repo.host().Run(ctx, "config", "--local", "--", "branch."+branch+".remote", remote)
			_, _ = m.Repo.host().Run(ctx, "config", "--local", "--", "branch."+branch+".merge", merge)
		}
	}
}
