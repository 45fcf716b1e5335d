//go:build !linux

package inherit

import (
	"errors"
	"os"
)

// Only Linux shows which files another process has open, and lets a pipe be read without taking the data out.

func wasOpenedForThisProcess(hostDescriptor) bool { return false }

func mayHoldSecret(hostDescriptor) bool { return true }

func peek(*os.File, []byte) (int, error) { return 0, errors.ErrUnsupported }

func discard(*os.File, int64) {}
