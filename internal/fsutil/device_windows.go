package fsutil

import (
	"path/filepath"
	"strings"
)

// SameFileSystem reports whether two paths exist and are on the same drive.
func SameFileSystem(a, b string) bool {
	return Exists(a) && Exists(b) && strings.EqualFold(filepath.VolumeName(a), filepath.VolumeName(b))
}
