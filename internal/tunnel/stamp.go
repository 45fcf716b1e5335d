package tunnel

import (
	"encoding/base64"
	"encoding/binary"
)

// Stamp holds attributes of a file in the sandbox. They change whenever the file
// is changed or replaced, so comparing stamps finds changes without reading content.
type Stamp struct {
	Inode uint64
	Size  int64
	// Modified and Changed are the file's mtime and ctime, in Unix nanoseconds.
	Modified int64
	Changed  int64
	UID      int64
	GID      int64
}

// String encodes the stamp compactly, because a manifest holds one for every file.
func (s Stamp) String() string {
	var packed []byte
	for _, field := range []int64{int64(s.Inode), s.Size, s.Modified, s.Changed, s.UID, s.GID} {
		packed = binary.AppendVarint(packed, field)
	}
	return base64.RawStdEncoding.EncodeToString(packed)
}

// ParseStamp decodes the result of Stamp.String, and reports whether text was valid.
func ParseStamp(text string) (Stamp, bool) {
	packed, err := base64.RawStdEncoding.DecodeString(text)
	if err != nil {
		return Stamp{}, false
	}
	var stamp Stamp
	var inode int64
	for _, field := range []*int64{&inode, &stamp.Size, &stamp.Modified, &stamp.Changed, &stamp.UID, &stamp.GID} {
		value, size := binary.Varint(packed)
		if size <= 0 {
			return Stamp{}, false
		}
		*field = value
		packed = packed[size:]
	}
	stamp.Inode = uint64(inode)
	return stamp, true
}
