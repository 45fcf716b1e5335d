package fsutil

// Identity tells a file from another that has since taken its path. It can be
// stored: it survives a rename and a reboot, and so leaves out the device number.
type Identity struct {
	// Number is the inode number, or on Windows the file index.
	Number uint64 `json:"number"`
	// Handle also holds the inode's generation, since Linux reuses a number at once.
	// It is empty where the system or the file system gives none.
	Handle string `json:"handle,omitempty"`
}

// Differs reports whether two identities are surely those of different files.
// The zero Identity is unknown, and differs from none.
func (id Identity) Differs(other Identity) bool {
	if id.Number == 0 || other.Number == 0 {
		return false
	}
	if id.Handle != "" && other.Handle != "" && id.Handle != other.Handle {
		return true
	}
	return id.Number != other.Number
}
