//go:build unix

package cmd

import "syscall"

// readUmask returns the process's umask. Reading it changes it for a moment, so nothing may be creating a file.
func readUmask() int {
	mask := syscall.Umask(0o077)
	syscall.Umask(mask)
	return mask
}
