package gitdir

import (
	"crypto/sha1" //nolint:gosec // Git names objects and checks its index with SHA-1.
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"path"
	"strings"
)

// The sizes of an object ID in bytes, for git's two object formats.
const (
	SHA1Size   = sha1.Size
	SHA256Size = sha256.Size
)

// IsOID reports whether text is a full object ID in either format.
func IsOID(text string) bool {
	hasLength := len(text) == 2*SHA1Size || len(text) == 2*SHA256Size
	return hasLength && strings.Trim(text, "0123456789abcdef") == ""
}

// IsNullOID reports whether oid is empty or all zeros, which is how git writes "no object".
func IsNullOID(oid string) bool { return strings.Trim(oid, "0") == "" }

// BlobID returns the object ID of a file with the given content.
func BlobID(hashSize int, content []byte) string {
	sum := newHash(hashSize)
	fmt.Fprintf(sum, "blob %d\x00", len(content))
	sum.Write(content)
	return hex.EncodeToString(sum.Sum(nil))
}

func newHash(size int) hash.Hash {
	if size == SHA256Size {
		return sha256.New()
	}
	return sha1.New() //nolint:gosec // The repository's format requires it.
}

// IsPackFile reports whether name, relative to a git directory, is a finished pack.
func IsPackFile(name string) bool {
	dir, base := path.Split(name)
	return dir == "objects/pack/" && path.Ext(base) == ".pack" && !strings.HasPrefix(base, ".")
}

// IsLooseObject reports whether name, relative to a git directory, is a loose object.
func IsLooseObject(name string) bool {
	dir, base := path.Split(strings.TrimPrefix(name, "objects/"))
	return len(dir) == len("ab/") && IsOID(dir[:2]+base)
}
