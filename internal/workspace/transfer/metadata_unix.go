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

// hardLinkID identifies a file, and reports whether it has several names.
func hardLinkID(info fs.FileInfo) (fileID, bool) {
	stat, ok := info.Sys().(*syscall.Stat_t)
	if !ok {
		return fileID{}, false
	}
	return fileID{device: uint64(stat.Dev), inode: stat.Ino}, stat.Nlink > 1 //nolint:unconvert // Dev is signed on macOS
}

// copyOwner sets the group by itself, since a user may be allowed that and not the owner.
func copyOwner(file *os.File, from fs.FileInfo) error {
	stat, ok := from.Sys().(*syscall.Stat_t)
	if !ok {
		return nil
	}
	return errors.Join(file.Chown(-1, int(stat.Gid)), file.Chown(int(stat.Uid), -1))
}

// readAttributes leaves out those that vouch for the old content, which a write drops or recomputes.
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

// readSized makes a call that returns the size that it needs when given no buffer.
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

func writeAttributes(file *os.File, attributes map[string][]byte) error {
	fd := int(file.Fd())
	var errs []error
	for name, value := range attributes {
		if name != accessACL {
			errs = append(errs, unix.Fsetxattr(fd, name, value, 0))
		}
	}
	// Last, since it may take away the permission to write the others.
	if acl, has := attributes[accessACL]; has {
		errs = append(errs, unix.Fsetxattr(fd, accessACL, acl, 0))
	} else {
		_ = unix.Fremovexattr(fd, accessACL) // one that the new file has inherited, if any
	}
	return errors.Join(errs...)
}

// umask is read from /proc, since the system call would change it for all threads. It is needed only on Linux.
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
