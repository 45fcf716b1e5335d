package gitsync

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"parallel-cc/internal/fsutil"
)

const stashRef = "refs/stash"

// worktreeHeads is where a state lists the commits that only a linked worktree's HEAD names.
const worktreeHeads = "refs/worktrees/"

// head is a branch, which may be unborn, or else a detached commit.
type head struct{ branch, commit string }

func (h head) String() string {
	if h.branch != "" {
		return "ref: " + h.branch
	}
	return h.commit
}

// logEntry is a line of a reflog.
type logEntry struct{ from, to, who, message string }

func (e logEntry) String() string { return e.from + " " + e.to + " " + e.who + "\t" + e.message }

// state is what matters of a git directory.
type state struct {
	head head
	// refs maps each name to an object. The stash and symbolic refs are not in it.
	refs    map[string]string
	stashes []logEntry // oldest first
	journal []logEntry // the reflog of HEAD
	// notes holds the files of a merge or pick in progress, by name.
	notes map[string]string
	// steps holds the files of an unfinished rebase or the like.
	steps files
	index []byte
	// damaged means that refs may be missing for another reason than their deletion.
	damaged bool
}

// noteNames are the files that say what a commit in the making is. They hold
// only commit names or plain text.
func noteNames() []string {
	return []string{"MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "ORIG_HEAD", "MERGE_AUTOSTASH", "MERGE_MODE", "MERGE_MSG", "SQUASH_MSG"}
}

func namesCommits(note string) bool {
	return strings.HasSuffix(note, "_HEAD") || note == "MERGE_AUTOSTASH"
}

func isOID(text string) bool {
	return (len(text) == 40 || len(text) == 64) && strings.Trim(text, "0123456789abcdef") == ""
}

func isNull(oid string) bool { return strings.Trim(oid, "0") == "" }

// isRefName is git check-ref-format, for a name below refs/.
func isRefName(name string) bool {
	if !strings.HasPrefix(name, "refs/") || len(name) > 1000 || strings.HasSuffix(name, ".") || strings.Contains(name, "..") || strings.Contains(name, "@{") ||
		strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' || r == 0x7f || strings.ContainsRune(`~^:?*[\`, r) }) {
		return false
	}
	for element := range strings.SplitSeq(name, "/") {
		if element == "" || element[0] == '.' || strings.HasSuffix(element, ".lock") {
			return false
		}
	}
	return true
}

func parseHead(line string, refs map[string]string) (head, bool) {
	if branch, ok := strings.CutPrefix(line, "ref: "); ok {
		return head{branch, refs[branch]}, isRefName(branch) && strings.HasPrefix(branch, "refs/heads/")
	}
	return head{commit: line}, isOID(line)
}

// parseLog drops what git would not have written.
func parseLog(text string) []logEntry {
	if text == "" {
		return nil
	}
	shape := regexp.MustCompile(`^(\w+) (\w+) ([^<>\x00-\x1f]*<[^<>\x00-\x1f]*> \d{1,12} [+-]\d{4})(?:\t([^\x00-\x1f]*))?$`)
	var entries []logEntry
	for line := range strings.Lines(text) {
		if m := shape.FindStringSubmatch(strings.TrimSuffix(line, "\n")); m != nil && isOID(m[1]) && isOID(m[2]) && len(line) < 8192 {
			entries = append(entries, logEntry{m[1], m[2], m[3], m[4]})
		}
	}
	return entries
}

func formatLog(entries []logEntry) string {
	var text strings.Builder
	for _, e := range entries {
		text.WriteString(e.String() + "\n")
	}
	return text.String()
}

// readState reads a private directory or its baseline, trusting nothing.
func readState(dir string) (*state, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	var errs []error
	read := func(name string) ([]byte, bool) {
		content, err := fsutil.ReadRegular(root, name, maxText)
		// A link is as good as nothing, but a file that we cannot read may hold work.
		if info, statErr := root.Lstat(name); err != nil && (errors.Is(statErr, fs.ErrPermission) || (statErr == nil && info.Mode().IsRegular())) {
			errs = append(errs, err)
		}
		return content, err == nil
	}
	text := func(name string) string {
		content, _ := read(name)
		return string(content)
	}
	s := &state{refs: map[string]string{}, notes: map[string]string{}, journal: parseLog(text("logs/HEAD"))}
	errs = append(errs, s.addLoose(root)) // first, as git does, in case another is packing them
	packed, hasPacked := read("packed-refs")
	errs = append(errs, s.addPacked(string(packed)))
	if top, ok := s.refs[stashRef]; ok {
		if s.stashes = parseLog(text("logs/" + stashRef)); len(s.stashes) == 0 || s.stashes[len(s.stashes)-1].to != top {
			s.stashes = append(s.stashes, logEntry{to: top, message: "stashed in a sandbox"})
		}
		delete(s.refs, stashRef)
	}
	for _, name := range noteNames() {
		if content, ok := read(name); ok {
			s.notes[name] = string(content)
		}
	}
	s.index, _ = read("index")
	s.steps, err = readSteps(root)
	errs = append(errs, err)
	var validHead bool
	if s.head, validHead = parseHead(strings.TrimSpace(text("HEAD")), s.refs); !validHead {
		s.head = head{}
	}
	s.addWorktreeHeads(root)
	// Git removes neither file; `rm -rf .git; git init` removes both.
	_, hasMarker := read(markerFile)
	s.damaged = !validHead || !hasPacked || !hasMarker
	return s, errors.Join(errs...)
}

func (s *state) addWorktreeHeads(root *os.Root) {
	dir, err := root.OpenRoot("worktrees")
	if err != nil {
		return
	}
	defer dir.Close()
	entries, _ := fs.ReadDir(dir.FS(), ".")
	for i, entry := range entries[:min(len(entries), 1000)] {
		content, _ := fsutil.ReadRegular(dir, entry.Name()+"/HEAD", 4096)
		if oid := string(bytes.TrimSpace(content)); isOID(oid) && oid != s.head.commit && !slices.Contains(slices.Collect(maps.Values(s.refs)), oid) {
			s.refs[worktreeHeads+strconv.Itoa(i)] = oid
		}
	}
}

func (s *state) addPacked(text string) error {
	for line := range strings.Lines(text) {
		if oid, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " "); isOID(oid) && isRefName(name) && s.refs[name] == "" {
			s.refs[name] = oid
		}
	}
	return s.checkCount()
}

func (s *state) checkCount() error {
	if len(s.refs) > maxRefs {
		return fmt.Errorf("there are more than %d refs", maxRefs)
	}
	return nil
}

func (s *state) addLoose(root *os.Root) error {
	if info, err := root.Lstat("refs"); err != nil || !info.IsDir() {
		return nil
	}
	return walk(root, "refs", func(name string) error {
		content, _ := fsutil.ReadRegular(root, name, 4096)
		if oid := string(bytes.TrimSpace(content)); isOID(oid) && isRefName(name) {
			s.refs[name] = oid
		}
		return s.checkCount()
	})
}

// walk visits the regular files below dir, and follows no link. fs.WalkDir
// would refuse names that are not UTF-8.
func walk(root *os.Root, dir string, visit func(name string) error) error {
	handle, err := root.OpenRoot(dir)
	if errors.Is(err, fs.ErrNotExist) { // git may be at work there
		return nil
	}
	if err != nil {
		return err
	}
	entries, err := fs.ReadDir(handle.FS(), ".")
	_ = handle.Close()
	for _, entry := range entries {
		switch name := dir + "/" + entry.Name(); {
		case err != nil:
			return err
		case entry.IsDir():
			err = walk(root, name, visit)
		case entry.Type().IsRegular():
			err = visit(name)
		}
	}
	return err
}

func (s *state) sameHistory(other *state) bool {
	return s.head == other.head && maps.Equal(s.refs, other.refs) && slices.Equal(s.stashes, other.stashes) &&
		maps.Equal(s.notes, other.notes) && maps.Equal(s.steps, other.steps) && len(missingFrom(other.journal, s.journal)) == 0
}

// missingFrom returns the entries of all that some lacks, counting repeats.
// They are compared without their origin, which git rewrites.
func missingFrom(some, all []logEntry) []logEntry {
	have := map[[2]string]int{}
	for _, e := range some {
		have[[2]string{e.to, e.message}]++
	}
	return slices.DeleteFunc(slices.Clone(all), func(e logEntry) bool {
		have[[2]string{e.to, e.message}]--
		return have[[2]string{e.to, e.message}] >= 0
	})
}
