package proxy

import (
	"context"
	"net"
	"sync"
	"time"

	"parallel-cc/internal/tunnel"
)

// roster holds the open connections.
type roster struct {
	sync.Mutex
	// open has the order in which each came.
	open     map[*client]int
	admitted int
}

// admit returns the connection, and a context that ends with it. Ending ctx resets it.
func (p *Proxy) admit(ctx context.Context, conn net.Conn) (context.Context, *client) {
	ctx, cut := context.WithCancel(ctx)
	c := &client{Conn: conn, cut: cut, linger: p.linger}
	r := &p.roster
	r.Lock()
	defer r.Unlock()
	keep := context.AfterFunc(ctx, func() { tunnel.Reset(conn) })
	c.release = func() {
		keep()
		cut()
		r.remove(c)
	}
	r.admitted++
	r.open[c] = r.admitted
	return ctx, c
}

func (r *roster) remove(c *client) {
	r.Lock()
	defer r.Unlock()
	delete(r.open, c)
}

// sending counts, among the first connections, those that a cut would truncate.
// Those that have not come yet are among them.
func (r *roster) sending(first int, mayLive bool) int {
	r.Lock()
	defer r.Unlock()
	n := max(0, first-r.admitted)
	for c, place := range r.open {
		if place <= first && c.sending(mayLive) {
			n++
		}
	}
	return n
}

// Drain waits until what the clients sent has been passed on, and warns if ctx
// ends first. ask accounts for all the proxy's listeners. With mayLive, some
// clients may still be running.
func (p *Proxy) Drain(ctx context.Context, mayLive bool, ask func() tunnel.Arrivals) {
	const shortest, longest = time.Millisecond, 20 * time.Millisecond
	arrivals := ask()
	for pause := shortest; ; pause = min(2*pause, longest) {
		n := p.roster.sending(arrivals.Accepted, mayLive)
		if n == 0 && !arrivals.Queued {
			return
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			p.log.Warnf("the command has ended, and not all that it sent was delivered; connections cut short: %d", max(n, 1))
			return
		}
		if arrivals.Queued {
			arrivals = ask()
		}
	}
}
