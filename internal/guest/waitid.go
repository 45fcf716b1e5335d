//go:build linux

package main

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// childInfo is siginfo_t as waitid fills it in on 64-bit Linux. unix.Siginfo does not export these fields.
type childInfo struct {
	_      [2]int32 // si_signo and si_errno
	code   int32
	_      int32 // padding
	pid    int32
	_      int32 // si_uid
	status int32
	_      [100]byte
}

func waitid(idType, id, options int) (childInfo, error) {
	var info childInfo
	siginfo := (*unix.Siginfo)(unsafe.Pointer(&info)) //nolint:gosec // Both types are 128 bytes long.
	err := unix.Waitid(idType, id, siginfo, options, nil)
	return info, err
}

// waitStatus encodes the change of the child's state as wait4 would.
func (c childInfo) waitStatus() unix.WaitStatus {
	// These are CLD_EXITED, CLD_KILLED and CLD_DUMPED. Any other code means that the child stopped.
	const (
		exited = 1
		killed = 2
		dumped = 3
	)
	switch c.code {
	case exited:
		return unix.WaitStatus(c.status << 8)
	case killed, dumped:
		return unix.WaitStatus(c.status)
	default:
		return unix.WaitStatus(c.status<<8 | 0x7f)
	}
}
