// Package egress is a sandbox's only way out while its network is off. The
// guest listens on loopback and carries each connection here, where the proxy
// checks it or a broker adds a credential.
package egress

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"net/url"
	"strings"
	"sync"
	"time"

	"parallel-cc/internal/egress/allow"
	"parallel-cc/internal/egress/broker"
	"parallel-cc/internal/egress/outbound"
	"parallel-cc/internal/egress/proxy"
	"parallel-cc/internal/egress/sshagent"
	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/tunnel"
)

// drainLimit is how long Close waits for slow servers to take what a command sent.
const drainLimit = 10 * time.Second

// Options says what a sandbox may use. Each part may be left out.
type Options struct {
	Network *outbound.Network
	// Proxy is for a sandbox with no network. With no Hosts, it only refuses.
	Proxy  bool
	Hosts  allow.List
	Model  *broker.ModelOptions
	NPM    *NPM
	SSHKey *sshagent.Key
	// Shared is for a sandbox that outlasts this gateway, and may have others.
	Shared bool
}

// NPM is a registry whose reads get a token.
type NPM struct {
	Registry *url.URL
	Token    string
	// Scopes are those that the project points at this registry.
	Scopes []string
}

// Gateway serves one tunnel.
type Gateway struct {
	// Env points a command at the gateway.
	Env []string
	// Model is nil unless Options has one.
	Model *broker.Model

	options Options
	box     *client.Sandbox
	log     provider.Log
	proxy   *proxy.Proxy
	proxied []*client.Listener
	// dir is the gateway's own, inside. files are for it.
	dir   string
	files []client.File
	// stopBrokers ends all that has a credential, and stop the proxy too.
	stop, stopBrokers context.CancelFunc
	warnedFull        sync.Once
}

// Open starts the gateway. It works until Close, and ctx bounds only the opening.
func Open(ctx context.Context, box *client.Sandbox, options Options, log provider.Log) (*Gateway, error) {
	life, stop := context.WithCancel(context.WithoutCancel(ctx))
	brokering, stopBrokers := context.WithCancel(life)
	g := &Gateway{options: options, box: box, log: log, stop: stop, stopBrokers: stopBrokers, dir: provider.OwnFiles + "/" + strings.ToLower(rand.Text()[:8])}
	opening := opener{g, g.listening(ctx, brokering, false), g.listening(ctx, life, true)}
	if len(options.Hosts) > 0 || options.Model != nil || options.NPM != nil {
		for _, err := range options.Network.Ignored {
			log.Warnf("%v; %s", err, hint.Of(err))
		}
	}
	if options.Model != nil {
		g.Model = broker.NewModel(brokering, *options.Model, options.Network.Relay(), log)
	}
	if err := opening.open(ctx); err != nil {
		stop()
		return nil, err
	}
	return g, nil
}

// listenFunc serves a socket inside, and returns its address.
type listenFunc func(network, address string, serve func(context.Context, net.Listener)) (string, error)

func (g *Gateway) listening(opening, life context.Context, proxied bool) listenFunc {
	return func(network, address string, serve func(context.Context, net.Listener)) (string, error) {
		listener, err := g.box.Listen(opening, tunnel.Socket{Network: network, Address: address, Queue: g.options.Shared})
		if err != nil {
			return "", err
		}
		if proxied {
			g.proxied = append(g.proxied, listener)
		}
		go serve(life, listener)
		go func() {
			select {
			case <-listener.Full():
				g.warnedFull.Do(func() {
					g.log.Warnf("the sandbox has %d connections open to %s, which is the limit; further ones wait until one closes", client.MaxConnections, listener.Addr())
				})
			case <-life.Done():
			}
		}()
		return listener.Addr().String(), nil
	}
}

// Close delivers what the command sent last, and ends every connection. It
// returns once all that they cost is charged.
func (g *Gateway) Close() {
	if g.stopBrokers(); g.proxy != nil && len(g.options.Hosts) > 0 {
		ctx, cancel := context.WithTimeout(context.Background(), drainLimit)
		defer cancel()
		g.proxy.Drain(ctx, g.options.Shared, g.arrivals)
	}
	if g.stop(); g.Model != nil {
		g.Model.Wait()
	}
}

// arrivals adds up those of the proxy's listeners. A sandbox that is stalled or
// gone is soon given up on.
func (g *Gateway) arrivals() (sum tunnel.Arrivals) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	each := make([]tunnel.Arrivals, len(g.proxied))
	var asking sync.WaitGroup
	for i, listener := range g.proxied {
		asking.Go(func() { each[i], _ = listener.Arrivals(ctx) })
	}
	asking.Wait()
	for _, arrivals := range each {
		sum.Accepted, sum.Queued = sum.Accepted+arrivals.Accepted, sum.Queued || arrivals.Queued
	}
	return sum
}

// Traffic returns what the proxy was asked for, or nil if there is none.
func (g *Gateway) Traffic() *proxy.Traffic {
	if g.proxy == nil {
		return nil
	}
	return new(g.proxy.Traffic())
}

type opener struct {
	*Gateway
	// listen is for a broker. The sockets of listenProxy last through the draining too.
	listen, listenProxy listenFunc
}

const anyPort = "127.0.0.1:0"

func (o opener) open(ctx context.Context) (err error) {
	if o.options.Proxy {
		o.proxy = proxy.New(o.options.Hosts, o.options.Network, o.log)
		// First, so that no other listener takes one of their ports.
		if err = o.openMirrors(); err == nil {
			err = o.openProxy()
		}
	}
	if err == nil && o.Model != nil {
		err = o.openModel()
	}
	if err == nil && o.options.NPM != nil {
		err = o.openNPM()
	}
	if err != nil {
		return err
	}
	if len(o.options.Hosts) > 0 {
		o.shareAuthorities(ctx)
	}
	if len(o.files) > 0 || o.options.SSHKey != nil { // whose socket needs the directory
		if err = o.box.Put(ctx, o.dir, o.files...); err == nil && o.options.Shared {
			err = o.box.Lease(ctx, tunnel.Lease{Scratch: tunnel.Raw(o.dir)})
		}
	}
	if err == nil && o.options.SSHKey != nil {
		err = o.openSSHAgent()
	}
	return err
}

func (g *Gateway) setenv(value string, names ...string) {
	for _, name := range names {
		g.Env = append(g.Env, name+"="+value)
	}
}

// file adds one, and returns its path.
func (g *Gateway) file(name, content string) string {
	g.files = append(g.files, client.File{Name: name, Content: content})
	return g.dir + "/" + name
}

func (o opener) openMirrors() error {
	for _, mirror := range o.options.Hosts.Mirrors() {
		_, err := o.listenProxy("tcp", mirror.At.String(), func(ctx context.Context, l net.Listener) { o.proxy.Forward(ctx, l, mirror.Target) })
		if err != nil && !mirror.Optional {
			return &provider.SettingError{Setting: "allow-host", Err: hint.With(
				fmt.Errorf("the sandbox cannot have %s at the same address: %w", mirror.Target, err), "name a port of 1024 or above, on localhost or 127.0.0.1")}
		}
	}
	return nil
}

func (o opener) openProxy() error {
	address, err := o.listenProxy("tcp", anyPort, o.proxy.Serve)
	// ALL_PROXY is not SOCKS, for which Python's httpx would need a further package.
	o.setenv("http://"+address, "HTTP_PROXY", "http_proxy", "HTTPS_PROXY", "https_proxy", "ALL_PROXY", "all_proxy")
	o.setenv("localhost,127.0.0.1,::1", "NO_PROXY", "no_proxy")
	o.setenv("1", "NODE_USE_ENV_PROXY")
	o.setenv(address, tunnel.ProxyVariable)
	return err
}

func (o opener) openModel() error {
	address, err := o.listen("tcp", anyPort, func(ctx context.Context, l net.Listener) { proxy.ServeHTTP(ctx, l, o.Model) })
	o.Env = append(o.Env, o.Model.Env(address)...)
	return err
}
