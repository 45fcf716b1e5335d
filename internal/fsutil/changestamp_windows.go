package fsutil

import "os"

// ReadChangeStamp follows no link.
func ReadChangeStamp(path string) (ChangeStamp, error) {
	info, err := os.Lstat(path)
	if err != nil {
		return ChangeStamp{}, err
	}
	return ChangeStamp{Changed: Changed(path, info)}, nil
}
