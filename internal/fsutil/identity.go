package fsutil

// Identity distinguishes a file from another file that later takes its path. It stays the same across a rename and a
// reboot, so it can be stored. It leaves out the device number, which a reboot can change.
type Identity struct {
	// Number is the inode number, or on Windows the file index.
	Number uint64 `json:"number"`
	// Handle is the Linux file handle. It includes the inode's generation, which matters because Linux reuses inode
	// numbers at once. It is empty if the operating system or the file system provides no handle.
	Handle string `json:"handle,omitempty"`
}

// Differs reports whether two identities certainly belong to different files. The zero Identity means unknown, and
// never differs from another Identity.
func (id Identity) Differs(other Identity) bool {
	if id.Number == 0 || other.Number == 0 {
		return false
	}
	if id.Handle != "" && other.Handle != "" && id.Handle != other.Handle {
		return true
	}
	return id.Number != other.Number
}
