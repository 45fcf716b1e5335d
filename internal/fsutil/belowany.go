package fsutil

import "slices"

// BelowAny reports whether name is one of dirs, or lies below one of them. The paths are as for Below.
func BelowAny(dirs []string, name string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool {
		_, below := Below(dir, name)
		return below
	})
}
