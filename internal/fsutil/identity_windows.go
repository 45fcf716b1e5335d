package fsutil

import (
	"os"

	"golang.org/x/sys/windows"
)

// IdentityOf returns the zero Identity for a path that leads nowhere.
func IdentityOf(path string) Identity {
	file, err := os.Open(path)
	if err != nil {
		return Identity{}
	}
	defer file.Close()
	var info windows.ByHandleFileInformation
	if windows.GetFileInformationByHandle(windows.Handle(file.Fd()), &info) != nil {
		return Identity{}
	}
	return Identity{Number: uint64(info.FileIndexHigh)<<32 | uint64(info.FileIndexLow)}
}
