package proxy

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"sync/atomic"
	"time"

	"parallel-cc/internal/egress/allow"
	"parallel-cc/internal/egress/outbound"
)

// dialer opens outgoing connections, and enforces the allowlist on them.
type dialer struct {
	// policy is replaced whenever the allowlist grows.
	policy  atomic.Pointer[policy]
	local   Local
	traffic *trafficRecorder
}

// policy says what may be reached, and how. network may be nil while list is empty.
type policy struct {
	list    allow.List
	network *outbound.Network
}

func (d *dialer) list() allow.List { return d.policy.Load().list }

func (d *dialer) network() *outbound.Network { return d.policy.Load().network }

// dial connects to a target of the proxy, which is either a server that the sandbox can reach by itself, or an
// allowed one.
func (d *dialer) dial(ctx context.Context, target allow.Target) (net.Conn, error) {
	if conn, isLocal, err := d.local.dial(d.list(), target); isLocal {
		return conn, err
	}
	return d.dialOut(ctx, target)
}

// dialOut connects to an allowed target, and records the attempt. Every raw connection leaves the host through dialOut.
func (d *dialer) dialOut(ctx context.Context, target allow.Target) (net.Conn, error) {
	conn, err := d.checkAndDial(ctx, target)
	d.traffic.record(ctx, target, err)
	return conn, err
}

func (d *dialer) checkAndDial(ctx context.Context, target allow.Target) (net.Conn, error) {
	if err := d.check(target); err != nil {
		return nil, err
	}
	if proxyURL := d.network().Proxy("https", target.String()); proxyURL != nil {
		return d.network().DialViaProxy(ctx, proxyURL, target.String())
	}
	return d.dialDirect(ctx, target)
}

// check returns a *refusedError unless the allowlist allows the target.
func (d *dialer) check(target allow.Target) error {
	if !d.list().Allows(target) {
		return &refusedError{target: target}
	}
	return nil
}

// dialDirect connects to a target that has passed check. It resolves the name once and dials
// only the addresses that it has checked, so a second DNS answer cannot redirect the connection.
func (d *dialer) dialDirect(ctx context.Context, target allow.Target) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, outbound.ConnectTimeout)
	defer cancel()
	addrs, err := d.resolve(ctx, target)
	if err != nil {
		return nil, err
	}
	var allowed []netip.AddrPort
	for _, addr := range addrs {
		if d.list().AllowsResolved(addr, target.Port) {
			allowed = append(allowed, d.list().Destination(addr, target.Port))
		}
	}
	if len(allowed) == 0 {
		return nil, &refusedError{target: target, resolved: addrs[0].Unmap()}
	}
	moveOtherFamilySecond(allowed)
	return d.dialFirst(ctx, allowed)
}

// resolve returns at least one address, or an error.
func (d *dialer) resolve(ctx context.Context, target allow.Target) ([]netip.Addr, error) {
	if addrs := target.StaticAddrs(); addrs != nil {
		return addrs, nil
	}
	addrs, err := d.network().Resolve(ctx, target.Name)
	if len(addrs) == 0 {
		return nil, cmp.Or(err, errors.New("it has no address"))
	}
	return addrs, nil
}

// moveOtherFamilySecond makes the first two addresses differ in IP version if possible,
// so that a broken route for one version causes little delay.
func moveOtherFamilySecond(addresses []netip.AddrPort) {
	firstIs4 := addresses[0].Addr().Is4()
	other := slices.IndexFunc(addresses, func(a netip.AddrPort) bool { return a.Addr().Is4() != firstIs4 })
	if other > 1 {
		addresses[1], addresses[other] = addresses[other], addresses[1]
	}
}

// dialFirst returns the first connection that succeeds, or else the first error.
// It starts on the next address as soon as an attempt fails or is slow.
func (d *dialer) dialFirst(ctx context.Context, addresses []netip.AddrPort) (net.Conn, error) {
	const attemptDelay = 250 * time.Millisecond
	// Cancelling ends the goroutines of the remaining attempts.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	connected := make(chan net.Conn)
	failed := make(chan error, len(addresses))
	var firstErr error
	for pending := 0; pending > 0 || len(addresses) > 0; {
		var startNext <-chan time.Time
		if len(addresses) > 0 {
			go d.attempt(ctx, addresses[0], connected, failed)
			addresses = addresses[1:]
			pending++
			startNext = time.After(attemptDelay)
		}
		select {
		case conn := <-connected:
			return conn, nil
		case err := <-failed:
			pending--
			firstErr = cmp.Or(firstErr, err)
		case <-startNext:
		}
	}
	return nil, firstErr
}

// attempt dials one address, and sends on exactly one of the two channels.
func (d *dialer) attempt(ctx context.Context, address netip.AddrPort, connected chan<- net.Conn, failed chan<- error) {
	conn, err := d.network().Dial(ctx, "tcp", address.String())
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
