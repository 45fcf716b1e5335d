package fsutil

import (
	"errors"
	"runtime"
	"syscall"
)

// IsDiskFull reports whether a write on this machine failed for lack of space or of quota.
func IsDiskFull(err error) bool {
	if runtime.GOOS == "windows" {
		const handleDiskFull, diskFull = syscall.Errno(39), syscall.Errno(112)
		return errors.Is(err, handleDiskFull) || errors.Is(err, diskFull)
	}
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}
