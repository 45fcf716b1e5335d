package proxy

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"net/netip"
	"strconv"

	"parallel-cc/internal/egress/allow"
)

// From RFC 1928.
const (
	socksVersion = 5

	noAuthentication = 0
	noMethod         = 0xff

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

// socksReader reads fields until the first failure, and zeros after it.
type socksReader struct {
	io.Reader
	err error
}

func (r *socksReader) take(n int) []byte {
	field := make([]byte, n)
	if r.err == nil {
		_, r.err = io.ReadFull(r.Reader, field)
	}
	return field
}

func (r *socksReader) counted() []byte { return r.take(int(r.take(1)[0])) }

func (p *Proxy) serveSOCKS(ctx context.Context, c *client, conn net.Conn) {
	defer conn.Close()
	in := &socksReader{Reader: conn}
	in.take(1)
	if !bytes.Contains(in.counted(), []byte{noAuthentication}) || in.err != nil {
		_, _ = conn.Write([]byte{socksVersion, noMethod})
		return
	}
	_, _ = conn.Write([]byte{socksVersion, noAuthentication}) // the next read notices a failure
	reply := func(code byte) { _, _ = conn.Write([]byte{socksVersion, code, 0, addressIPv4, 0, 0, 0, 0, 0, 0}) }

	header := in.take(4)
	target, err := in.target(header[3])
	switch {
	case in.err != nil:
	case header[0] != socksVersion || header[1] != commandConnect:
		reply(replyBadCommand)
	case err != nil:
		reply(replyBadAddress)
	default:
		c.awaitAnswer()
		origin, err := p.dial(ctx, target)
		if _, refused := errors.AsType[*Refusal](err); refused {
			reply(replyNotAllowed)
		} else if err != nil {
			reply(replyUnreachable)
		} else {
			reply(replySucceeded)
			c.join(ctx, conn, origin)
		}
	}
}

func (r *socksReader) target(kind byte) (allow.Target, error) {
	var host string
	switch kind {
	case addressIPv4:
		host = netip.AddrFrom4([4]byte(r.take(4))).String()
	case addressIPv6:
		host = netip.AddrFrom16([16]byte(r.take(16))).String()
	case addressName:
		host = string(r.counted())
	default:
		return allow.Target{}, errors.ErrUnsupported
	}
	return allow.ParseTarget(net.JoinHostPort(host, strconv.Itoa(int(binary.BigEndian.Uint16(r.take(2))))))
}
