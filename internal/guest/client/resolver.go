package client

import (
	"cmp"
	"context"
	"net"

	"parallel-cc/internal/tunnel"
)

// maxConcurrentQueries is the most DNS queries that one Resolver answers at once. Further queries wait in the sandbox.
const maxConcurrentQueries = 64

// Resolver receives the DNS queries of the sandbox's processes.
type Resolver struct {
	call *tunnel.Call
	// ready is closed once info and err may be read.
	ready chan struct{}
	info  tunnel.ResolverInfo
	err   error
}

// Resolve asks the guest to receive DNS queries at an address. It does not wait for the guest, which is ready before
// it starts any later command. Once Resolve has returned, ctx no longer affects the resolver.
func (c *Client) Resolve(ctx context.Context, address string) (*Resolver, error) {
	r := &Resolver{ready: make(chan struct{})}
	opened := make(chan error, 1)
	go func() { // It ends with the guest's first reply, or with the tunnel.
		var err error
		r.call, err = c.tunnel.Open(tunnel.Request{Resolve: address})
		opened <- err
		if err == nil {
			r.info, r.err = c.readResolverInfo(r.call)
			close(r.ready)
		}
	}()
	select {
	case err := <-opened:
		if err != nil {
			return nil, c.lostError(err)
		}
		return r, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (c *Client) readResolverInfo(call *tunnel.Call) (tunnel.ResolverInfo, error) {
	info, err := tunnel.ReadFrame[tunnel.ResolverInfo](call.Pipes[0], tunnel.MaxFrame)
	if err != nil {
		_, failure := c.readEvents(call, nil)
		return tunnel.ResolverInfo{}, cmp.Or(failure, errInvalidReply)
	}
	if info.Range < 0 || info.Range >= tunnel.AddressRanges {
		return tunnel.ResolverInfo{}, errInvalidReply
	}
	return info, nil
}

// Info waits for the guest's reply. It fails if the guest cannot use the address, or is too old to have a resolver.
func (r *Resolver) Info(ctx context.Context) (tunnel.ResolverInfo, error) {
	select {
	case <-r.ready:
		return r.info, r.err
	case <-ctx.Done():
		return tunnel.ResolverInfo{}, context.Cause(ctx)
	}
}

// Serve passes each query to answer, concurrently, until the resolver or the tunnel is closed. An empty result sends
// the client no response. Info must have succeeded.
func (r *Resolver) Serve(answer func(query []byte) []byte) {
	pipe := r.call.Pipes[0]
	slots := make(chan struct{}, maxConcurrentQueries)
	for {
		query, err := tunnel.ReadFrame[tunnel.DNSMessage](pipe, tunnel.MaxFrame)
		if err != nil {
			return
		}
		slots <- struct{}{}
		go func() {
			defer func() { <-slots }()
			response := tunnel.DNSMessage{ID: query.ID, Packet: answer(query.Packet)}
			_ = tunnel.WriteFrame(pipe, response, tunnel.MaxFrame) // The next read notices a broken pipe.
		}()
	}
}

// Close stops the queries. It may block while the tunnel is stalled.
func (r *Resolver) Close() { r.call.Close() }

// DialAddress is Dial for any HOST:PORT that the sandbox can reach by itself. The guest looks up the name.
func (c *Client) DialAddress(address string) (net.Conn, error) {
	return c.dial(tunnel.Request{Dial: address})
}
