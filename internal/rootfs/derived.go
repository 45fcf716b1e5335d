//go:build linux && (amd64 || arm64)

package rootfs

import "path/filepath"

// DerivedPath returns the place for something that a caller makes from the image. It is on the same file system as
// Root, and is removed with the image.
func (i Image) DerivedPath(name string) string {
	return filepath.Join(filepath.Dir(i.Root), "derived-"+name)
}
