package tunnel

import (
	"cmp"
	"errors"
	"net"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// SendFile passes a descriptor to the other end of conn, with one byte of data.
func SendFile(conn *net.UnixConn, file syscall.Conn) error {
	raw, err := file.SyscallConn()
	if err != nil {
		return err
	}
	var sendErr error
	err = raw.Control(func(fd uintptr) { _, _, sendErr = conn.WriteMsgUnix([]byte{0}, unix.UnixRights(int(fd)), nil) })
	return cmp.Or(err, sendErr)
}

// ReceiveFile returns the descriptor that SendFile has passed.
func ReceiveFile(conn *net.UnixConn) (*os.File, error) {
	control := make([]byte, unix.CmsgSpace(descriptorSize))
	_, length, _, _, err := conn.ReadMsgUnix(make([]byte, 1), control)
	if err != nil {
		return nil, err
	}
	fds := parseDescriptors(control[:length])
	if len(fds) == 0 {
		return nil, errors.New("no descriptor arrived")
	}
	return os.NewFile(uintptr(fds[0]), "passed descriptor"), nil
}

// parseDescriptors returns the descriptors in the control message of a read.
func parseDescriptors(control []byte) []int {
	var all []int
	messages, _ := unix.ParseSocketControlMessage(control) // The kernel has written the message.
	for _, message := range messages {
		fds, _ := unix.ParseUnixRights(&message) // Any other kind of message has none.
		all = append(all, fds...)
	}
	return all
}
