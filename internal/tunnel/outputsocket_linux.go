package tunnel

import (
	"encoding/binary"
	"io"
	"net"
	"os"

	"golang.org/x/sys/unix"
)

const (
	// maxQueuedOffers is the number of output sockets that can wait to be sent. A further output stays on its pipe.
	maxQueuedOffers = 8
	// outputSocketBuffer is the send buffer to ask for. The kernel doubles it, after it has applied its own limit.
	outputSocketBuffer = 256 << 10
	// streamIDSize and descriptorSize are in bytes.
	streamIDSize   = 4
	descriptorSize = 4
)

// offerSocket creates an output socket for a stream, and queues the guest's end. It reports whether that worked.
func (t *Tunnel) offerSocket(streamID uint32) (socketOffer, bool) {
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return socketOffer{}, false
	}
	err = prepareSocketPair(ends[0], ends[1], streamID)
	offer := socketOffer{
		hostEnd:  os.NewFile(uintptr(ends[0]), "output socket"),
		guestEnd: os.NewFile(uintptr(ends[1]), "output socket"),
	}
	if err == nil {
		select {
		case t.offers <- offer.guestEnd:
			return offer, true
		default:
		}
	}
	_ = offer.hostEnd.Close()
	_ = offer.guestEnd.Close()
	return socketOffer{}, false
}

func prepareSocketPair(hostEnd, guestEnd int, streamID uint32) error {
	// The pair belongs to the host's network namespace. The kernel gives the guest's end a random
	// name here, because the guest could otherwise bind it to a name that a host's service needs.
	if err := unix.Bind(guestEnd, &unix.SockaddrUnix{}); err != nil {
		return err
	}
	if err := unix.SetsockoptInt(guestEnd, unix.SOL_SOCKET, unix.SO_SNDBUF, outputSocketBuffer); err != nil {
		return err
	}
	if _, err := unix.Write(hostEnd, binary.BigEndian.AppendUint32(nil, streamID)); err != nil {
		return err
	}
	return unix.SetNonblock(hostEnd, true)
}

// shutDownSocket ends both directions of a socket. It does nothing if the socket is closed.
func shutDownSocket(socket *os.File) {
	useDescriptor(socket, func(fd int) { _ = unix.Shutdown(fd, unix.SHUT_RDWR) })
}

// useDescriptor calls use unless the file is closed, and keeps the descriptor open meanwhile.
func useDescriptor(file *os.File, use func(fd int)) {
	if raw, err := file.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { use(int(fd)) })
	}
}

// socketSender is the host's connection. It sends one queued socket with each write, and then closes that socket.
type socketSender struct {
	io.ReadWriteCloser
	writer MessageWriter
	queue  <-chan *os.File
}

// withSocketSending returns a nil queue if conn cannot send sockets.
func withSocketSending(conn io.ReadWriteCloser) (io.ReadWriteCloser, chan<- *os.File) {
	writer, ok := conn.(MessageWriter)
	if !ok {
		return conn, nil
	}
	queue := make(chan *os.File, maxQueuedOffers)
	return socketSender{ReadWriteCloser: conn, writer: writer, queue: queue}, queue
}

func (s socketSender) Write(p []byte) (int, error) {
	select {
	case socket := <-s.queue:
		return s.writeWithSocket(p, socket)
	default:
		return s.ReadWriteCloser.Write(p)
	}
}

// writeWithSocket writes p even if the socket has been withdrawn, or the kernel refuses to pass it.
func (s socketSender) writeWithSocket(p []byte, socket *os.File) (int, error) {
	sent := 0
	useDescriptor(socket, func(fd int) {
		if n, _, err := s.writer.WriteMsgUnix(p, unix.UnixRights(fd), nil); err == nil {
			sent = n
		}
	})
	_ = socket.Close()
	if sent == len(p) {
		return sent, nil
	}
	n, err := s.ReadWriteCloser.Write(p[sent:])
	return sent + n, err
}

// socketReceiver is the guest's connection. It adds the sockets that arrive with the data to a table.
type socketReceiver struct {
	*net.UnixConn
	sockets *socketTable
	// control receives the control message of a read.
	control []byte
}

func withSocketReceiving(conn io.ReadWriteCloser, sockets *socketTable) io.ReadWriteCloser {
	unixConn, ok := conn.(*net.UnixConn)
	if !ok {
		return conn
	}
	return socketReceiver{UnixConn: unixConn, sockets: sockets, control: make([]byte, unix.CmsgSpace(descriptorSize))}
}

func (r socketReceiver) Read(p []byte) (int, error) {
	n, controlLen, _, _, err := r.ReadMsgUnix(p, r.control)
	if err != nil {
		return 0, err
	}
	for _, fd := range parseDescriptors(r.control[:controlLen]) {
		r.addSocket(fd)
	}
	return n, nil
}

// addSocket never blocks, and takes any kind of descriptor, because a command can open a tunnel too.
func (r socketReceiver) addSocket(fd int) {
	streamID := make([]byte, streamIDSize)
	n, _, err := unix.Recvfrom(fd, streamID, unix.MSG_DONTWAIT)
	if err != nil || n != streamIDSize || unix.SetNonblock(fd, true) != nil {
		_ = unix.Close(fd)
		return
	}
	r.sockets.add(binary.BigEndian.Uint32(streamID), os.NewFile(uintptr(fd), "output socket"))
}
