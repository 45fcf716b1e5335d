package gitsync

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

const (
	modeFile       = 0o100644
	modeExecutable = 0o100755
	modeSymlink    = 0o120000
	modeGitlink    = 0o160000
)

var (
	errBadIndex = errors.New("the index is damaged")
	// errFoldedIndex is for a split or sparse index, which does not list every file.
	errFoldedIndex = errors.New("the index is split or sparse")
)

// indexEntry is what an index says of a path, without its cached attributes.
type indexEntry struct {
	mode         uint32
	oid          string
	intentToAdd  bool
	skipWorktree bool
}

// stages holds a path's entry at 0, or its sides in a conflict at 1 to 3.
type stages [4]indexEntry

// rawEntry is valid only during the call that it is passed to.
type rawEntry struct {
	attributes, path, oid []byte
	mode                  uint32
	flags, extended       uint16
}

// scanIndex reads versions 2 to 4 of git's index format.
func scanIndex(data []byte, hashSize int, visit func(rawEntry)) error {
	if len(data) == 0 {
		return nil
	}
	if len(data) < 12+hashSize || string(data[:4]) != "DIRC" {
		return errBadIndex
	}
	version, count := binary.BigEndian.Uint32(data[4:]), binary.BigEndian.Uint32(data[8:])
	if version < 2 || version > 4 || count > 5*maxRefs {
		return errBadIndex
	}
	rest := data[12 : len(data)-hashSize]
	var e rawEntry
	for expanded := 0; count > 0; count-- {
		size := e.read(rest, hashSize, version == 4)
		// Version 4 shares prefixes, so a small file can spell out huge paths.
		if expanded += len(e.path); size < 0 || size > len(rest) || expanded > 2*maxText {
			return errBadIndex
		}
		visit(e)
		rest = rest[size:]
	}
	for len(rest) >= 8 {
		// An extension in lower case is one that a reader must understand.
		if rest[0] >= 'a' {
			return errFoldedIndex
		}
		rest = rest[min(int64(len(rest)), 8+int64(binary.BigEndian.Uint32(rest[4:]))):]
	}
	return nil
}

// read parses the entry at the start of data, and returns its size, or -1.
func (e *rawEntry) read(data []byte, hashSize int, sharedPrefix bool) int {
	const attributes, hasExtended = 40, 0x4000
	at := attributes + hashSize + 2
	if len(data) < at+2 {
		return -1
	}
	e.attributes, e.mode, e.oid = data[:attributes], binary.BigEndian.Uint32(data[24:]), data[attributes:at-2]
	if e.flags, e.extended = binary.BigEndian.Uint16(data[at-2:]), 0; e.flags&hasExtended != 0 {
		e.extended = binary.BigEndian.Uint16(data[at:])
		at += 2
	}
	strip := -1
	for more := sharedPrefix; more; at++ {
		if at == len(data) || strip > len(e.path) {
			return -1
		}
		strip, more = (strip+1)<<7|int(data[at]&0x7f), data[at]&0x80 != 0
	}
	length := bytes.IndexByte(data[at:], 0)
	switch {
	case length < 0 || strip > len(e.path):
		return -1
	case sharedPrefix:
		e.path = append(e.path[:len(e.path)-strip], data[at:at+length]...)
		return at + length + 1
	}
	e.path = data[at : at+length]
	return (at + length + 8) &^ 7
}

func parseIndex(data []byte, hashSize int) (map[string]*stages, error) {
	const intentToAdd, skipWorktree = 0x2000, 0x4000
	entries := map[string]*stages{}
	err := scanIndex(data, hashSize, func(e rawEntry) {
		path := string(e.path)
		if entries[path] == nil {
			entries[path] = &stages{}
		}
		entries[path][e.flags>>12&3] = indexEntry{e.mode, hex.EncodeToString(e.oid), e.extended&intentToAdd != 0, e.extended&skipWorktree != 0}
	})
	return entries, err
}

// Tracked returns the paths in the host's index, or only those of its gitlinks.
func (r *Repo) Tracked(onlyGitlinks bool) []string {
	var paths []string
	_ = scanIndex(r.index, r.HashSize, func(e rawEntry) { // Open has checked it
		if (!onlyGitlinks || e.mode == modeGitlink) && (len(paths) == 0 || paths[len(paths)-1] != string(e.path)) {
			paths = append(paths, string(e.path))
		}
	})
	return paths
}

// readHostIndex returns the index in a form that lists every file, and its
// time, by which git knows which cached attributes to doubt.
func (r *Repo) readHostIndex(ctx context.Context) ([]byte, time.Time, error) {
	path := filepath.Join(r.GitDir, "index")
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, time.Time{}, nil
	}
	if err != nil {
		return nil, time.Time{}, err
	}
	data, err := os.ReadFile(path)
	if err == nil {
		err = scanIndex(data, r.HashSize, func(rawEntry) {})
	}
	if errors.Is(err, errFoldedIndex) {
		data, err = r.unfold(ctx, data)
	}
	return data, info.ModTime(), err
}

func (r *Repo) unfold(ctx context.Context, data []byte) ([]byte, error) {
	if err := r.needConfig(ctx); err != nil {
		return nil, err
	}
	g, err := r.neutral()
	if err != nil {
		return nil, err
	}
	errs := []error{put(g.dir, "index", string(data))}
	entries, _ := os.ReadDir(r.GitDir)
	for _, entry := range entries {
		if shared, _ := filepath.Match("sharedindex.*", entry.Name()); shared {
			errs = append(errs, put(g.dir, entry.Name(), readIn(r.GitDir, entry.Name())))
		}
	}
	_, err = g.In(r.Top()).Run(ctx, "update-index", "--no-split-index", "--force-write-index")
	if err = errors.Join(append(errs, err)...); err != nil {
		return nil, err
	}
	if data, err = os.ReadFile(filepath.Join(g.dir, "index")); err != nil {
		return nil, err
	}
	return data, scanIndex(data, r.HashSize, func(rawEntry) {})
}

// writeIndex puts the host's index, as last read, in a git directory.
func (r *Repo) writeIndex(dir string) error {
	if r.index == nil {
		return nil
	}
	path := filepath.Join(dir, "index")
	return errors.Join(os.WriteFile(path, r.index, 0o644), os.Chtimes(path, r.indexed, r.indexed))
}
