package gitdir

import (
	"encoding/binary"
	"io/fs"

	"parallel-cc/internal/tunnel"
)

// CachedStat is what an index has cached about one regular file. Git stores only the low 32 bits of each attribute.
type CachedStat struct {
	Path string

	modifiedSeconds, size uint32
	inode, uid, gid       uint32
}

// CachedStats returns the cached attributes of the first regular files in an index, up to limit.
func CachedStats(data []byte, hashSize, limit int) []CachedStat {
	var stats []CachedStat
	_ = scanIndex(data, hashSize, func(e rawEntry) { // The entries before any damage are enough.
		if len(stats) == limit || (e.mode != ModeFile && e.mode != ModeExecutable) {
			return
		}
		// The fields are in the order of writeStatData.
		field := func(i int) uint32 { return binary.BigEndian.Uint32(e.statData[4*i:]) }
		stats = append(stats, CachedStat{
			Path:            string(e.path),
			modifiedSeconds: field(2),
			inode:           field(5),
			uid:             field(7),
			gid:             field(8),
			size:            field(9),
		})
	})
	return stats
}

// IsCurrent reports whether a file still has the cached size and modification time.
func (c CachedStat) IsCurrent(info fs.FileInfo) bool {
	sameTime := c.modifiedSeconds == uint32(info.ModTime().Unix())
	return info.Mode().IsRegular() && c.size == uint32(info.Size()) && sameTime
}

// SameOwnerAndInode reports whether a sandbox sees the cached owner, group and inode number.
func (c CachedStat) SameOwnerAndInode(seen tunnel.Stamp) bool {
	return c.inode == uint32(seen.Inode) && c.uid == uint32(seen.UID) && c.gid == uint32(seen.GID)
}
