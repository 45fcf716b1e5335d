//go:build linux || darwin

package transfer

import (
	"errors"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// hardLinkID returns a file's identity, and reports whether the file has several hard links.
func hardLinkID(info fs.FileInfo) (fileID, bool) {
	stat, ok := info.Sys().(*syscall.Stat_t)
	if !ok {
		return fileID{}, false
	}
	device := uint64(stat.Dev) //nolint:unconvert // Dev is signed on macOS.
	return fileID{device: device, inode: stat.Ino}, stat.Nlink > 1
}

// copyOwner gives file the owner and group of another file. It sets them separately, because a user may be allowed to
// change the group but not the owner.
func copyOwner(file *os.File, from fs.FileInfo) error {
	stat, ok := from.Sys().(*syscall.Stat_t)
	if !ok {
		return nil
	}
	return errors.Join(file.Chown(-1, int(stat.Gid)), file.Chown(int(stat.Uid), -1))
}

// readAttributes returns a file's extended attributes. It leaves out the security attributes that are tied to the
// file's present content, which the kernel drops or recomputes on a write.
func readAttributes(file *os.File) map[string][]byte {
	fd := int(file.Fd())
	names := readSized(func(buffer []byte) (int, error) { return unix.Flistxattr(fd, buffer) })
	attributes := map[string][]byte{}
	for name := range strings.SplitSeq(string(names), "\x00") {
		switch name {
		case "", "security.capability", "security.ima", "security.evm":
			continue
		}
		attributes[name] = readSized(func(buffer []byte) (int, error) { return unix.Fgetxattr(fd, name, buffer) })
	}
	return attributes
}

// readSized returns the output of a system call that reports the buffer size that it needs when it is given no buffer.
// It returns nil if the call fails.
func readSized(call func(buffer []byte) (int, error)) []byte {
	size, err := call(nil)
	if err != nil || size == 0 {
		return nil
	}
	buffer := make([]byte, size)
	size, err = call(buffer)
	if err != nil {
		return nil
	}
	return buffer[:size]
}

// writeAttributes sets as many of the attributes as it can.
func writeAttributes(file *os.File, attributes map[string][]byte) error {
	fd := int(file.Fd())
	var errs []error
	for name, value := range attributes {
		if name != accessACLAttribute {
			errs = append(errs, unix.Fsetxattr(fd, name, value, 0))
		}
	}
	// The ACL is set last, because it may take away the permission to write the other attributes.
	if acl, has := attributes[accessACLAttribute]; has {
		errs = append(errs, unix.Fsetxattr(fd, accessACLAttribute, acl, 0))
	} else {
		// The new file may have inherited an ACL that the old file did not have.
		_ = unix.Fremovexattr(fd, accessACLAttribute)
	}
	return errors.Join(errs...)
}

// umask reads the umask from /proc, because the system call cannot read the umask without changing it for all threads.
// It is needed only on Linux, where there are default ACLs.
func umask() fs.FileMode {
	status, _ := os.ReadFile("/proc/self/status")
	_, rest, _ := strings.Cut(string(status), "Umask:\t")
	value, _, _ := strings.Cut(rest, "\n")
	mask, err := strconv.ParseUint(value, 8, 32)
	if err != nil {
		return 0o022
	}
	return fs.FileMode(mask)
}
