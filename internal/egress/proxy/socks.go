package proxy

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"net/netip"
	"slices"
	"strconv"

	"parallel-cc/internal/egress/allow"
)

// These values come from RFC 1928.
const (
	socksVersion = 5

	methodNoAuthentication = 0
	methodNoneAcceptable   = 0xff

	commandConnect = 1

	addressIPv4 = 1
	addressName = 3
	addressIPv6 = 4

	replySucceeded   = 0
	replyNotAllowed  = 2
	replyUnreachable = 4
	replyBadCommand  = 7
	replyBadAddress  = 8
)

// serveSOCKS serves one SOCKS5 client. stream is the client's connection, preceded by the bytes that were read ahead.
func serveSOCKS(ctx context.Context, dialer *dialer, client *clientConn, stream net.Conn) {
	defer stream.Close()
	socks := &socksConn{stream: stream}
	if !socks.negotiateMethod() {
		return
	}
	target, ok := socks.readConnectRequest()
	if !ok {
		return
	}
	client.markRequestSent()
	origin, err := dialer.dial(ctx, target)
	if _, isRefused := errors.AsType[*refusedError](err); isRefused {
		socks.reply(replyNotAllowed)
		return
	}
	if err != nil {
		socks.reply(replyUnreachable)
		return
	}
	socks.reply(replySucceeded)
	client.join(ctx, stream, origin)
}

// socksConn is the server's side of a SOCKS5 handshake.
type socksConn struct {
	stream io.ReadWriter
	// readErr is the first read error. Every later read returns zeros.
	readErr error
}

// negotiateMethod answers the client's greeting, and reports whether the client can do without authentication.
func (c *socksConn) negotiateMethod() bool {
	c.read(1) // The caller has already checked the version.
	methods := c.readLengthPrefixed()
	if c.readErr != nil || !slices.Contains(methods, methodNoAuthentication) {
		c.write(socksVersion, methodNoneAcceptable)
		return false
	}
	c.write(socksVersion, methodNoAuthentication)
	return true
}

// readConnectRequest returns the target of a CONNECT request. It rejects any other request and reports false.
func (c *socksConn) readConnectRequest() (allow.Target, bool) {
	// The header holds the version, the command, a reserved byte and the address type.
	header := c.read(4)
	target, err := c.readTarget(header[3])
	if c.readErr != nil {
		return allow.Target{}, false
	}
	if header[0] != socksVersion || header[1] != commandConnect {
		c.reply(replyBadCommand)
		return allow.Target{}, false
	}
	if err != nil {
		c.reply(replyBadAddress)
		return allow.Target{}, false
	}
	return target, true
}

func (c *socksConn) readTarget(addressType byte) (allow.Target, error) {
	var host string
	switch addressType {
	case addressIPv4:
		host = netip.AddrFrom4([4]byte(c.read(4))).String()
	case addressIPv6:
		host = netip.AddrFrom16([16]byte(c.read(16))).String()
	case addressName:
		host = string(c.readLengthPrefixed())
	default:
		return allow.Target{}, errors.ErrUnsupported
	}
	port := binary.BigEndian.Uint16(c.read(2))
	return allow.ParseTarget(net.JoinHostPort(host, strconv.Itoa(int(port))))
}

func (c *socksConn) read(n int) []byte {
	field := make([]byte, n)
	if c.readErr != nil {
		return field
	}
	_, c.readErr = io.ReadFull(c.stream, field)
	return field
}

func (c *socksConn) readLengthPrefixed() []byte {
	length := c.read(1)[0]
	return c.read(int(length))
}

// reply answers a request. The bound address in the reply is always 0.0.0.0:0.
func (c *socksConn) reply(code byte) { c.write(socksVersion, code, 0, addressIPv4, 0, 0, 0, 0, 0, 0) }

// write ignores errors, because the next read notices a broken connection.
func (c *socksConn) write(message ...byte) { _, _ = c.stream.Write(message) }
