//go:build !linux && !darwin

package makeflags

// readAncestor finds nothing on a system that does not show the environment of another process.
func readAncestor(int) (ancestor, bool) { return ancestor{}, false }
