package gitdir

import (
	"bytes"
	"encoding/binary"
	"errors"
)

// ErrPartialIndex is returned for a split or sparse index, which does not list every file.
var ErrPartialIndex = errors.New("the index is split or sparse")

var errDamagedIndex = errors.New("the index is damaged")

const (
	maxIndexEntries = 5_000_000
	// maxIndexPathBytes limits the total length of the paths. In version 4 a path shares a prefix with the previous
	// one, so a small file can encode huge paths.
	maxIndexPathBytes = 2 * maxFileSize
)

// The layout of an index file, as gitformat-index(5) describes it.
const (
	indexHeaderSize     = 12
	extensionHeaderSize = 8
	statDataSize        = 40
	modeOffset          = 24 // within the stat data
	flagsSize           = 2

	flagAssumeUnchanged = 0x8000
	flagExtended        = 0x4000
	// These two are extended flags.
	flagSkipWorktree = 0x4000
	flagIntentToAdd  = 0x2000
)

// rawEntry is an entry of an index file. Its slices point into the file or into a buffer that the next entry reuses.
type rawEntry struct {
	statData, oid, path  []byte
	mode                 uint32
	flags, extendedFlags uint16
}

func (e *rawEntry) stage() uint16 { return e.flags >> 12 & 3 }

// scanIndex calls visit for each entry of an index file in version 2, 3 or 4. Empty data counts as an empty index.
func scanIndex(data []byte, hashSize int, visit func(rawEntry)) error {
	if len(data) == 0 {
		return nil
	}
	if len(data) < indexHeaderSize+hashSize || string(data[:4]) != "DIRC" {
		return errDamagedIndex
	}
	version := binary.BigEndian.Uint32(data[4:])
	count := binary.BigEndian.Uint32(data[8:])
	if version < 2 || version > 4 || count > maxIndexEntries {
		return errDamagedIndex
	}

	rest := data[indexHeaderSize : len(data)-hashSize]
	var entry rawEntry
	pathBytes := 0
	for range count {
		size, ok := entry.parse(rest, hashSize, version)
		pathBytes += len(entry.path)
		if !ok || pathBytes > maxIndexPathBytes {
			return errDamagedIndex
		}
		visit(entry)
		rest = rest[size:]
	}
	return checkExtensions(rest)
}

// checkExtensions refuses an extension with a lower-case signature, which a reader may not ignore. Git uses those for
// split and sparse indexes.
func checkExtensions(data []byte) error {
	for len(data) >= extensionHeaderSize {
		if data[0] >= 'a' {
			return ErrPartialIndex
		}
		size := extensionHeaderSize + int64(binary.BigEndian.Uint32(data[4:]))
		data = data[min(size, int64(len(data))):]
	}
	return nil
}

// parse replaces e, which holds the previous entry, with the entry at the start of data. It returns the entry's size.
func (e *rawEntry) parse(data []byte, hashSize int, version uint32) (size int, ok bool) {
	flagsOffset := statDataSize + hashSize
	offset := flagsOffset + flagsSize
	if len(data) < offset+flagsSize {
		return 0, false
	}
	e.statData = data[:statDataSize]
	e.mode = binary.BigEndian.Uint32(data[modeOffset:])
	e.oid = data[statDataSize:flagsOffset]
	e.flags = binary.BigEndian.Uint16(data[flagsOffset:])
	e.extendedFlags = 0
	if e.flags&flagExtended != 0 {
		e.extendedFlags = binary.BigEndian.Uint16(data[offset:])
		offset += flagsSize
	}
	if version == 4 {
		pathSize, ok := e.parseCompressedPath(data[offset:])
		return offset + pathSize, ok
	}

	length := bytes.IndexByte(data[offset:], 0)
	if length < 0 {
		return 0, false
	}
	e.path = data[offset : offset+length]
	// One to eight NUL bytes pad the entry to a multiple of eight.
	size = (offset + length + 8) &^ 7
	return size, size <= len(data)
}

// parseCompressedPath parses a path of version 4: the number of bytes to remove from the end of the previous path, and
// then a NUL-terminated suffix to append.
func (e *rawEntry) parseCompressedPath(data []byte) (size int, ok bool) {
	removed, numberSize, ok := parseVarint(data, len(e.path))
	if !ok {
		return 0, false
	}
	suffix, _, ok := bytes.Cut(data[numberSize:], []byte{0})
	if !ok {
		return 0, false
	}
	e.path = append(e.path[:len(e.path)-removed], suffix...)
	return numberSize + len(suffix) + 1, true
}

// parseVarint parses git's variable-length integer, in which the high bit of a byte means that another byte follows. It
// fails as soon as the value exceeds limit, which also prevents an overflow.
func parseVarint(data []byte, limit int) (value, size int, ok bool) {
	value = -1
	for i, b := range data {
		value = (value+1)<<7 | int(b&0x7f)
		if value > limit {
			return 0, 0, false
		}
		if b&0x80 == 0 {
			return value, i + 1, true
		}
	}
	return 0, 0, false
}
