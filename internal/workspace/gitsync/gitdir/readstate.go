package gitdir

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"parallel-cc/internal/fsutil"
)

const (
	maxRefs        = 1_000_000
	maxWorktrees   = 1000
	maxRefFileSize = 4096
)

// ReadState reads the git directory at dir, which may hold anything. It skips what is invalid. It fails if a limit is
// exceeded, or if a file exists and cannot be read.
func ReadState(dir string) (*State, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()

	r := &stateReader{root: root}
	s := &State{Refs: map[string]string{}}
	s.Reflog = ParseReflog(r.readText("logs/HEAD"))
	hasPackedRefs := r.readRefs(s.Refs)
	s.Stashes = r.readStashes(s.Refs[StashRef])
	delete(s.Refs, StashRef)
	s.MergeFiles = r.readMergeFiles()
	if message, exists := r.read(CommitMessageFile); exists {
		s.CommitMessage = new(string(message))
	}
	s.Index, _ = r.read("index")
	s.SequencerFiles, err = ReadSequencerFiles(root)
	r.errs = append(r.errs, err)
	head, hasValidHead := ParseHead(strings.TrimSpace(r.readText("HEAD")), s.Refs)
	if hasValidHead {
		s.Head = head
	}
	r.addWorktreeHeads(s)

	// Git removes neither packed-refs nor the marker, but `rm -rf .git; git init` removes both.
	_, hasMarker := r.read(markerFile)
	s.Damaged = !hasValidHead || !hasPackedRefs || !hasMarker
	return s, errors.Join(r.errs...)
}

// stateReader reads the parts of a State, and collects the errors.
type stateReader struct {
	root *os.Root
	errs []error
}

// read returns a file's content, and whether it could be read. A symbolic link or a pipe counts as missing. A regular
// file that cannot be read is an error, because it may hold work.
func (r *stateReader) read(name string) ([]byte, bool) {
	content, err := fsutil.ReadRegular(r.root, name, maxFileSize)
	if err == nil {
		return content, true
	}
	info, statErr := r.root.Lstat(name)
	isRegular := statErr == nil && info.Mode().IsRegular()
	if isRegular || errors.Is(statErr, fs.ErrPermission) {
		r.errs = append(r.errs, err)
	}
	return content, false
}

func (r *stateReader) readText(name string) string {
	content, _ := r.read(name)
	return string(content)
}

// readRefs adds all refs to the map, and reports whether packed-refs exists. Like git, it reads the loose refs first,
// so that it misses none while another process packs them.
func (r *stateReader) readRefs(refs map[string]string) (hasPackedRefs bool) {
	r.errs = append(r.errs, r.addLooseRefs(refs))
	packed, hasPackedRefs := r.read("packed-refs")
	r.errs = append(r.errs, addPackedRefs(refs, string(packed)))
	return hasPackedRefs
}

func (r *stateReader) addLooseRefs(refs map[string]string) error {
	if !isDir(r.root, "refs") {
		return nil
	}
	return Walk(r.root, "refs", func(name string) error {
		if oid := readRefFile(r.root, name); IsOID(oid) && IsRefName(name) {
			refs[name] = oid
		}
		return checkRefCount(refs)
	})
}

// addPackedRefs parses the text of packed-refs. It keeps the refs that are already in the map, because a loose ref
// overrides a packed one.
func addPackedRefs(refs map[string]string, text string) error {
	for line := range strings.Lines(text) {
		oid, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		if IsOID(oid) && IsRefName(name) && refs[name] == "" {
			refs[name] = oid
		}
	}
	return checkRefCount(refs)
}

func checkRefCount(refs map[string]string) error {
	if len(refs) > maxRefs {
		return fmt.Errorf("there are more than %d refs", maxRefs)
	}
	return nil
}

func readRefFile(root *os.Root, name string) string {
	content, _ := fsutil.ReadRegular(root, name, maxRefFileSize)
	return string(bytes.TrimSpace(content))
}

// readStashes returns the list of stashes, given the value of StashRef. If the reflog does not end with that value, an
// entry is made up so that the stash is not lost.
func (r *stateReader) readStashes(newest string) Reflog {
	if newest == "" {
		return nil
	}
	stashes := ParseReflog(r.readText("logs/" + StashRef))
	if stashes.Tip() != newest {
		stashes = append(stashes, ReflogEntry{To: newest, Message: "stashed in a sandbox"})
	}
	return stashes
}

func (r *stateReader) readMergeFiles() Files {
	files := Files{}
	for _, name := range MergeFileNames() {
		if content, exists := r.read(name); exists {
			files[name] = string(content)
		}
	}
	return files
}

// addWorktreeHeads adds a ref below WorktreeHeadPrefix for each commit that only a linked worktree's HEAD names.
func (r *stateReader) addWorktreeHeads(s *State) {
	worktrees, err := r.root.OpenRoot("worktrees")
	if err != nil {
		return
	}
	defer worktrees.Close()
	entries, _ := fs.ReadDir(worktrees.FS(), ".")
	for i, entry := range entries[:min(len(entries), maxWorktrees)] {
		oid := readRefFile(worktrees, entry.Name()+"/HEAD")
		if IsOID(oid) && oid != s.Head.Commit && !slices.Contains(slices.Collect(maps.Values(s.Refs)), oid) {
			s.Refs[WorktreeHeadPrefix+strconv.Itoa(i)] = oid
		}
	}
}
