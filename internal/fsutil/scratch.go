package fsutil

import "os"

// Scratch is a temporary file. Where the operating system allows it, the file is unlinked as soon as it is created, so
// that a killed process leaves nothing behind.
type Scratch struct{ *os.File }

// NewScratch creates a temporary file on the file system that holds dir.
func NewScratch(dir string) (Scratch, error) {
	file, err := os.CreateTemp(dir, ".scratch-")
	if err != nil {
		return Scratch{}, err
	}
	// Windows cannot remove an open file, so there Discard removes it.
	_ = os.Remove(file.Name())
	return Scratch{file}, nil
}

// Discard closes and deletes the file.
func (s Scratch) Discard() {
	_ = s.Close()
	_ = os.Remove(s.Name())
}
