//go:build linux

package main

import (
	"encoding/binary"
	"errors"
	"io"
	"net"
	"net/netip"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"parallel-cc/internal/tunnel"
)

// These limits bound the memory that the resolver's clients can make init use. Further clients wait in the kernel.
const (
	maxUDPQueries     = 256
	maxTCPConnections = 32
	tcpIdleTimeout    = 10 * time.Second
)

// dnsServer receives DNS queries. Its goroutines end with the process.
type dnsServer struct {
	// route returns the call that is to answer a client, or nil if there is none.
	route func(clientSocket) *resolveCall
}

// serveDNS starts to serve an address over UDP and TCP, and returns the address with the port that the kernel chose.
func serveDNS(address string, route func(clientSocket) *resolveCall) (string, error) {
	wanted, err := netip.ParseAddrPort(address)
	if err != nil {
		return "", err
	}
	udp, err := net.ListenUDP("udp4", net.UDPAddrFromAddrPort(wanted))
	if err != nil {
		return "", err
	}
	// With this option, a DNS server of the workload's own can still bind 0.0.0.0.
	_ = withFD(udp, func(fd int) error { return unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_REUSEADDR, 1) })
	server := dnsServer{route: route}
	go server.serveUDP(udp)

	bound := udp.LocalAddr().(*net.UDPAddr).AddrPort()
	// Every response fits in a datagram, so few clients need TCP, and a failure here is not fatal.
	if tcp, err := net.ListenTCP("tcp4", net.TCPAddrFromAddrPort(bound)); err == nil {
		go server.serveTCP(tcp)
	}
	return bound.String(), nil
}

func (s dnsServer) serveUDP(conn *net.UDPConn) {
	slots := make(chan struct{}, maxUDPQueries)
	buffer := make([]byte, tunnel.MaxDNSPacket)
	for {
		n, from, err := conn.ReadFromUDPAddrPort(buffer)
		if err != nil {
			time.Sleep(acceptRetryDelay)
			continue
		}
		query := slices.Clone(buffer[:n])
		call := s.route(clientSocket{protocol: "udp", port: from.Port()})
		slots <- struct{}{}
		go func() {
			defer func() { <-slots }()
			if response := answerQuery(call, query); len(response) > 0 {
				_, _ = conn.WriteToUDPAddrPort(response, from)
			}
		}()
	}
}

func (s dnsServer) serveTCP(listener *net.TCPListener) {
	slots := make(chan struct{}, maxTCPConnections)
	for {
		conn, err := listener.AcceptTCP()
		if err != nil {
			time.Sleep(acceptRetryDelay)
			continue
		}
		slots <- struct{}{}
		go func() {
			defer func() { <-slots }()
			s.serveConnection(conn)
		}()
	}
}

// serveConnection answers queries, each of which follows its length, until the client closes or goes silent.
func (s dnsServer) serveConnection(conn *net.TCPConn) {
	defer conn.Close()
	client := clientSocket{protocol: "tcp", port: conn.RemoteAddr().(*net.TCPAddr).AddrPort().Port()}
	for {
		_ = conn.SetDeadline(time.Now().Add(tcpIdleTimeout))
		query, err := readTCPQuery(conn)
		if err != nil {
			return
		}
		response := answerQuery(s.route(client), query)
		if len(response) == 0 {
			return
		}
		length := binary.BigEndian.AppendUint16(nil, uint16(len(response)))
		if _, err := conn.Write(append(length, response...)); err != nil {
			return
		}
	}
}

func readTCPQuery(conn io.Reader) ([]byte, error) {
	var header [2]byte
	if _, err := io.ReadFull(conn, header[:]); err != nil {
		return nil, err
	}
	length := binary.BigEndian.Uint16(header[:])
	if length > tunnel.MaxDNSPacket {
		return nil, errors.New("the query is too large")
	}
	query := make([]byte, length)
	_, err := io.ReadFull(conn, query)
	return query, err
}

// answerQuery returns the response to a query, which is empty if there is none. call may be nil.
func answerQuery(call *resolveCall, query []byte) []byte {
	if call == nil {
		return noSuchName(query)
	}
	return call.ask(query)
}

// noSuchName turns a query into the response that its name does not exist. With any other
// error, or with no response, musl would keep trying for five seconds.
func noSuchName(query []byte) []byte {
	const (
		headerSize         = 12
		isResponse         = 0x80 // This is in the header's third byte, and the next two are in its fourth.
		recursionAvailable = 0x80
		nameError          = 3
	)
	if len(query) < headerSize || query[2]&isResponse != 0 {
		return nil
	}
	response := slices.Clone(query)
	response[2] |= isResponse
	response[3] = recursionAvailable | nameError
	return response
}
