package gitdir

import (
	"encoding/binary"
	"slices"

	"parallel-cc/internal/tunnel"
)

// RestampIndex returns a copy of a non-empty index file, in which each path that lookup finds has the given file
// attributes. It skips submodules, and entries whose flags mean that git has not compared them with a file.
func RestampIndex(data []byte, hashSize int, lookup func(path string) (tunnel.Stamp, bool)) ([]byte, error) {
	index := slices.Clone(data)
	err := scanIndex(index, hashSize, func(e rawEntry) {
		if e.mode == ModeGitlink || e.extendedFlags != 0 || e.flags&flagAssumeUnchanged != 0 {
			return
		}
		if stamp, found := lookup(string(e.path)); found {
			e.writeStatData(stamp)
		}
	})
	body := index[:len(index)-hashSize]
	checksum := newHash(hashSize)
	checksum.Write(body)
	return checksum.Sum(body), err
}

// writeStatData overwrites the entry's file attributes in the data from which it was parsed.
func (e *rawEntry) writeStatData(stamp tunnel.Stamp) {
	const (
		second = 1e9
		device = 0
	)
	fields := []int64{
		stamp.Changed / second, stamp.Changed % second,
		stamp.Modified / second, stamp.Modified % second,
		device, int64(stamp.Inode), int64(e.mode), stamp.UID, stamp.GID, stamp.Size,
	}
	for i, value := range fields {
		binary.BigEndian.PutUint32(e.statData[4*i:], uint32(value))
	}
}
