// Package proxy is a sandbox's HTTP and SOCKS5 proxy. It runs on the host, and
// lets through only what the allow-list names.
package proxy

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"time"

	"parallel-cc/internal/egress/allow"
	"parallel-cc/internal/egress/outbound"
)

// Refusal is the error for a target that the list does not allow.
type Refusal struct {
	Target allow.Target
	// Answer is set if the name is allowed, and led to this address, which is not.
	Answer netip.Addr
}

// Flag is what would allow it.
func (r *Refusal) Flag() string {
	if r.Answer.IsValid() {
		return "--allow-host " + allow.Target{Addr: r.Answer, Port: r.Target.Port}.Rule()
	}
	return "--allow-host " + r.Target.Rule()
}

func (r *Refusal) Error() string {
	if r.Answer.IsValid() {
		return "refused " + r.Target.String() + ", which is at the private address " + r.Answer.String() + "; allow that with " + r.Flag()
	}
	return "refused " + r.Target.String() + "; allow it with " + r.Flag()
}

// dial is the only way out for a connection.
func (p *Proxy) dial(ctx context.Context, target allow.Target) (conn net.Conn, err error) {
	switch via := p.network.Proxy("https", target.String()); {
	case !p.list.Allows(target):
		err = &Refusal{Target: target}
	case via != nil:
		conn, err = p.network.Through(ctx, via, target.String())
	default:
		conn, err = p.dialDirect(ctx, target)
	}
	p.record(ctx, target, err)
	return conn, err
}

// dialDirect resolves an allowed name once, and dials only addresses that it has checked.
func (p *Proxy) dialDirect(ctx context.Context, target allow.Target) (_ net.Conn, err error) {
	ctx, cancel := context.WithTimeout(ctx, outbound.ConnectTimeout)
	defer cancel()
	answers := target.Known()
	if answers == nil {
		if answers, err = p.network.Resolve(ctx, target.Name); len(answers) == 0 {
			return nil, cmp.Or(err, errors.New("it has no address"))
		}
	}
	var checked []netip.AddrPort
	for _, addr := range answers {
		if p.list.AllowsAnswer(addr, target.Port) {
			checked = append(checked, netip.AddrPortFrom(addr.Unmap(), target.Port))
		}
	}
	if len(checked) == 0 {
		return nil, &Refusal{Target: target, Answer: answers[0].Unmap()}
	}
	return p.dialFirst(ctx, checked)
}

// dialFirst starts on the next address when one fails or is slow, so that a
// broken route for one family costs little.
func (p *Proxy) dialFirst(ctx context.Context, addresses []netip.AddrPort) (net.Conn, error) {
	const headStart = 250 * time.Millisecond
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if other := slices.IndexFunc(addresses, func(a netip.AddrPort) bool { return a.Addr().Is4() != addresses[0].Addr().Is4() }); other > 1 {
		addresses[1], addresses[other] = addresses[other], addresses[1]
	}
	connected, failed := make(chan net.Conn), make(chan error, len(addresses))
	var firstErr error
	for pending := 0; pending > 0 || len(addresses) > 0; {
		var impatient <-chan time.Time
		if len(addresses) > 0 {
			go p.attempt(ctx, addresses[0], connected, failed)
			addresses, pending, impatient = addresses[1:], pending+1, time.After(headStart)
		}
		select {
		case conn := <-connected:
			return conn, nil
		case err := <-failed:
			pending, firstErr = pending-1, cmp.Or(firstErr, err)
		case <-impatient:
		}
	}
	return nil, firstErr
}

func (p *Proxy) attempt(ctx context.Context, address netip.AddrPort, connected chan<- net.Conn, failed chan<- error) {
	conn, err := p.network.Dial(ctx, "tcp", address.String())
	if err != nil {
		failed <- err
		return
	}
	select {
	case connected <- conn:
	case <-ctx.Done():
		_ = conn.Close()
		failed <- ctx.Err()
	}
}
