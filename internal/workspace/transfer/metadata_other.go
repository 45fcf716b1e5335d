//go:build !linux && !darwin

package transfer

import (
	"io/fs"
	"os"
)

// On these systems no metadata is copied. An edited file keeps its metadata because it is overwritten in place.

func hardLinkID(fs.FileInfo) (fileID, bool) { return fileID{}, false }

func copyOwner(*os.File, fs.FileInfo) error { return nil }

func readAttributes(*os.File) map[string][]byte { return nil }

func writeAttributes(*os.File, map[string][]byte) error { return nil }

func umask() fs.FileMode { return 0 }
