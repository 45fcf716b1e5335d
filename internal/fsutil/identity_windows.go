package fsutil

import (
	"os"

	"golang.org/x/sys/windows"
)

// IdentityOf returns the identity of the file at path, or the zero Identity if that cannot be determined.
func IdentityOf(path string) Identity {
	file, err := os.Open(path)
	if err != nil {
		return Identity{}
	}
	defer file.Close()
	var info windows.ByHandleFileInformation
	if err := windows.GetFileInformationByHandle(windows.Handle(file.Fd()), &info); err != nil {
		return Identity{}
	}
	return Identity{Number: uint64(info.FileIndexHigh)<<32 | uint64(info.FileIndexLow)}
}
