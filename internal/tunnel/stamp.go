package tunnel

import (
	"encoding/base64"
	"encoding/binary"
)

// Stamp is a file's attributes in the sandbox. They change whenever the file
// does, or another takes its place. Times are Unix nanoseconds.
type Stamp struct {
	Inode                             uint64
	Size, Modified, Changed, UID, GID int64
}

// String is compact, since a manifest holds one for every file.
func (s Stamp) String() string {
	var packed []byte
	for _, field := range []int64{int64(s.Inode), s.Size, s.Modified, s.Changed, s.UID, s.GID} {
		packed = binary.AppendVarint(packed, field)
	}
	return base64.RawStdEncoding.EncodeToString(packed)
}

// ParseStamp undoes String.
func ParseStamp(text string) (Stamp, bool) {
	packed, err := base64.RawStdEncoding.DecodeString(text)
	var fields [6]int64
	for i := range fields {
		var size int
		if fields[i], size = binary.Varint(packed); size <= 0 {
			return Stamp{}, false
		}
		packed = packed[size:]
	}
	return Stamp{uint64(fields[0]), fields[1], fields[2], fields[3], fields[4], fields[5]}, err == nil
}
