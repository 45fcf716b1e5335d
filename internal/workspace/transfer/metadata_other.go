//go:build !linux && !darwin

package transfer

import (
	"io/fs"
	"os"
)

// Here an edited file keeps its metadata because it is overwritten, and none is copied.

func hardLinkID(fs.FileInfo) (fileID, bool) { return fileID{}, false }

func copyOwner(*os.File, fs.FileInfo) error { return nil }

func readAttributes(*os.File) map[string][]byte { return nil }

func writeAttributes(*os.File, map[string][]byte) error { return nil }

func umask() fs.FileMode { return 0 }
