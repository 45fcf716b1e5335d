package doctor

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"parallel-cc/internal/agent"
	"parallel-cc/internal/egress"
	"parallel-cc/internal/egress/allow"
	"parallel-cc/internal/egress/broker"
	"parallel-cc/internal/egress/budget"
	"parallel-cc/internal/egress/outbound"
	"parallel-cc/internal/egress/proxy"
	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/run"
	"parallel-cc/internal/terminal"
	"parallel-cc/internal/tunnel"
)

const egressRemedy = "this is a fault in parallel-cc or in the sandbox's runtime; try without --runtime, and report it"

// accessChecks say whether this machine could run an agent. Commands need none of it.
func (d Doctor) accessChecks(ctx context.Context) []provider.Check {
	network := proxyCheck(d.Env.Get)
	var model broker.ModelOptions
	if err := model.LoadFromEnv(ctx, d.Env.Get, run.BrokerAuthMethod(d.Config.Agent.AuthMethod)); err != nil {
		return []provider.Check{network, {Name: "credential", Status: provider.Info, Detail: "--prompt cannot run: " + err.Error(), Remedy: hint.Of(err)}}
	}
	return []provider.Check{network, {Name: "credential", Status: provider.OK, Detail: fmt.Sprintf("%s, for %s; not tried", d.Config.Agent.AuthMethod, model.Upstream.Host)}}
}

func proxyCheck(getenv func(string) string) provider.Check {
	way, err := outbound.New(getenv)
	if err != nil {
		return provider.Check{Name: "proxy", Status: provider.Warn, Detail: err.Error(), Remedy: hint.Of(err)}
	}
	route := func(scheme string) string {
		if via := way.Proxy(scheme, "example.com"); via != nil {
			return "through " + via.Host
		}
		return "directly"
	}
	secure, plain := route("https"), route("http")
	check := provider.Check{Name: "proxy", Status: provider.OK, Detail: "allowed hosts are reached " + secure}
	if plain != secure {
		check.Detail += ", and with plain HTTP " + plain
	} else if secure == "directly" {
		check.Detail = "none is set; " + check.Detail
	}
	for _, err := range way.Ignored {
		check.Status, check.Detail, check.Remedy = provider.Warn, check.Detail+"; "+err.Error(), hint.Of(err)
	}
	return check
}

// standIn is a server on this machine's loopback, which notes what reaches it.
type standIn struct {
	address string
	key     atomic.Pointer[string]
}

func startStandIn(ctx context.Context) (*standIn, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	s := &standIn{address: listener.Addr().String()}
	go proxy.ServeHTTP(ctx, listener, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { s.key.Store(new(r.Header.Get("X-Api-Key"))) }))
	return s, nil
}

// egressCanary reaches stand-ins, and so nothing beyond this machine.
type egressCanary struct {
	box                     *client.Sandbox
	gateway                 *egress.Gateway
	listed, unlisted, model *standIn
	key                     string
}

// tryEgress has the guest play a client of the proxy and of the broker.
func tryEgress(ctx context.Context, box *client.Sandbox) []provider.Check {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	c := &egressCanary{box: box, key: rand.Text()}
	if err := c.open(ctx); err != nil {
		return []provider.Check{provider.Failed("canary egress", cmp.Or(context.Cause(ctx), hint.With(err, egressRemedy)))}
	}
	defer c.gateway.Close()
	const get = "GET / HTTP/1.0\r\n\r\n"
	c.send(ctx, c.listed.address, get)
	c.send(ctx, c.unlisted.address, get)
	c.send(ctx, "", "POST /v1/messages/count_tokens HTTP/1.0\r\nX-Api-Key: "+c.gateway.Model.Placeholder+"\r\nContent-Length: 2\r\n\r\n{}")
	if ctx.Err() != nil {
		return []provider.Check{provider.Failed("canary egress", context.Cause(ctx))}
	}
	arrived := c.model.key.Load()
	return []provider.Check{
		verdict("canary egress", c.listed.key.Load() != nil && c.unlisted.key.Load() == nil && len(c.gateway.Traffic().Refused) == 1,
			"an allowed port is reached, and another is refused", "an allowed port was not reached, or another was not refused", egressRemedy),
		verdict("canary broker", arrived != nil && *arrived == c.key && !strings.Contains(strings.Join(c.gateway.Env, " "), c.key),
			"a key is added outside, and the sandbox has a placeholder", "a request did not get its key, or the key was inside", egressRemedy),
	}
}

func (c *egressCanary) open(ctx context.Context) (err error) {
	for _, server := range []**standIn{&c.listed, &c.unlisted, &c.model} {
		if *server, err = startStandIn(ctx); err != nil {
			return err
		}
	}
	options := egress.Options{Proxy: true, Model: &broker.ModelOptions{
		Upstream:   &url.URL{Scheme: "http", Host: c.model.address},
		Credential: broker.Credential{Variable: broker.KeyVariable, Secret: func(context.Context) (string, error) { return c.key, nil }},
		Account:    budget.NewAccount(budget.Ledger{}, budget.Limits{}, silence{}), // counting tokens costs nothing
	}}
	if options.Hosts, err = allow.Parse(c.listed.address); err != nil {
		return err
	}
	if options.Network, err = outbound.New(func(string) string { return "" }); err != nil {
		return err
	}
	c.gateway, err = egress.Open(ctx, c.box, options, silence{})
	return err
}

// send makes a request through the proxy, or with no address, to the broker.
// What came of it shows at the stand-ins.
func (c *egressCanary) send(ctx context.Context, address, request string) {
	args := []string{provider.GuestPath, "dial"}
	if host, port, err := net.SplitHostPort(address); err == nil {
		args = []string{provider.GuestPath, "connect", host, port}
	} else if i := slices.IndexFunc(c.gateway.Env, func(entry string) bool { return strings.HasPrefix(entry, broker.BaseURLVariable+"=") }); i >= 0 {
		args = append(args, strings.TrimPrefix(c.gateway.Env[i], broker.BaseURLVariable+"=http://"))
	}
	input, open := io.Pipe() // a server takes the end of its input for the client's leaving
	defer open.Close()
	_, _ = c.box.Execute(ctx, client.Command{Args: args, Env: c.gateway.Env, Stdin: io.MultiReader(strings.NewReader(request), input)})
}

type silence struct{}

func (silence) Debugf(string, ...any) {}
func (silence) Infof(string, ...any)  {}
func (silence) Warnf(string, ...any)  {}
func (silence) Status(string)         {}

// tryAgent only informs, since an image for commands has no need of Claude Code.
func tryAgent(ctx context.Context, box *client.Sandbox, p provider.Provider) provider.Check {
	const patience = 5 * time.Second
	check := provider.Check{Name: "canary agent", Status: provider.Info, Remedy: agent.MissingRemedy(p.Capabilities())}
	var version strings.Builder
	exit, err := box.Execute(ctx, client.Command{
		Args: []string{agent.Program, "--version"}, Env: agent.Env(""), Timeout: patience, Stdout: client.LimitWriter(&version, 4096),
	})
	switch failure, _ := errors.AsType[*tunnel.Failure](err); {
	case failure != nil && failure.Reason == tunnel.NotFound:
		check.Detail = "--prompt cannot run, since the sandbox has no " + agent.Program
	case err != nil || exit.Code != 0:
		check.Status, check.Detail = provider.Warn, "`claude --version` fails in the sandbox"
	default:
		check.Status, check.Detail, check.Remedy = provider.OK, terminal.Headline(version.String(), 80), ""
	}
	return check
}
