package doctor

import (
	"context"
	"crypto/rand"
	"io"
	"net"
	"strings"

	"parallel-cc/internal/egress"
	"parallel-cc/internal/egress/allow"
	"parallel-cc/internal/egress/broker"
	"parallel-cc/internal/egress/outbound"
	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
)

const (
	egressCheckName = "canary egress"
	egressRemedy    = "if you have set --runtime, try without it; otherwise report this as a bug in parallel-cc"
)

// checkEgress has the guest send requests through the proxy and the model's broker. They go to mock servers on the
// host's loopback, and so nothing leaves this machine.
func checkEgress(ctx context.Context, guest *client.Client) []provider.Check {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel() // This stops the mock servers.
	test, err := startEgressTest(ctx, guest)
	if err != nil && ctx.Err() != nil {
		return []provider.Check{unfinished(egressCheckName, stepTimeout)}
	}
	if err != nil {
		return []provider.Check{provider.Failed(egressCheckName, hint.With(err, egressRemedy))}
	}
	defer test.gateway.Close()
	test.requestThroughProxy(ctx, test.allowed)
	test.requestThroughProxy(ctx, test.forbidden)
	test.requestThroughBroker(ctx)
	if ctx.Err() != nil {
		return []provider.Check{unfinished(egressCheckName, stepTimeout)}
	}
	return []provider.Check{test.checkProxy(), test.checkBroker()}
}

// egressTest is a canary's gateway, and the mock servers behind it.
type egressTest struct {
	guest   *client.Client
	gateway *egress.Gateway
	probe   broker.Probe
	// allowed is on the proxy's allowlist, and forbidden is not. modelAPI is behind the broker.
	allowed, forbidden, modelAPI *mockServer
}

// startEgressTest starts the mock servers, which run until ctx ends, and opens a gateway, which the caller must close.
func startEgressTest(ctx context.Context, guest *client.Client) (*egressTest, error) {
	test := &egressTest{
		guest:     guest,
		probe:     broker.Probe{Key: rand.Text()},
		allowed:   &mockServer{},
		forbidden: &mockServer{},
		modelAPI:  &mockServer{},
	}
	for _, server := range []*mockServer{test.allowed, test.forbidden, test.modelAPI} {
		if err := server.start(ctx); err != nil {
			return nil, err
		}
	}
	hosts, err := allow.Parse(test.allowed.address)
	if err != nil {
		return nil, err
	}
	directNetwork, err := outbound.New(func(string) string { return "" }) // The user's own proxy must play no part.
	if err != nil {
		return nil, err
	}
	options := egress.Options{
		Proxy:   true,
		Hosts:   hosts,
		Network: directNetwork,
		Model:   test.probe.Options(test.modelAPI.address, discardLog{}),
	}
	test.gateway, err = egress.Open(ctx, guest, options, discardLog{})
	if err != nil {
		return nil, err
	}
	return test, nil
}

func (t *egressTest) requestThroughProxy(ctx context.Context, server *mockServer) {
	host, port, _ := net.SplitHostPort(server.address) // The address is that of a listener, and so is valid.
	t.send(ctx, []string{provider.GuestPath, "connect", host, port}, "GET / HTTP/1.0\r\n\r\n")
}

func (t *egressTest) requestThroughBroker(ctx context.Context) {
	address, request := t.probe.Request(t.gateway.Env)
	t.send(ctx, []string{provider.GuestPath, "dial", address}, request)
}

// send passes a request to a command of the guest's that opens a connection. The command's result is ignored, because
// the mock servers record what arrives.
func (t *egressTest) send(ctx context.Context, args []string, request string) {
	// Stdin stays open after the request, because a server takes the end of its input to mean that the client has left.
	blocking, unblock := io.Pipe()
	defer unblock.Close()
	stdin := io.MultiReader(strings.NewReader(request), blocking)
	_, _ = t.guest.Execute(ctx, client.Command{Args: args, Env: t.gateway.Env, Stdin: stdin})
}

func (t *egressTest) checkProxy() provider.Check {
	_, reachedAllowed := t.allowed.lastHeader()
	_, reachedForbidden := t.forbidden.lastHeader()
	switch {
	case !reachedAllowed:
		return failure(egressCheckName, "the test sandbox could not reach a server on the allowlist", egressRemedy)
	case reachedForbidden || len(t.gateway.Traffic().Refused) != 1:
		return failure(egressCheckName, "the proxy did not block a server that is not on the allowlist", egressRemedy)
	}
	return passed(egressCheckName, "the proxy reaches a server on the allowlist, and blocks one that is not")
}

func (t *egressTest) checkBroker() provider.Check {
	const name = "canary broker"
	header, reached := t.modelAPI.lastHeader()
	keyIsInside := strings.Contains(strings.Join(t.gateway.Env, " "), t.probe.Key)
	switch {
	case keyIsInside:
		return failure(name, "a dummy API key was visible inside the test sandbox", egressRemedy)
	case !reached || !t.probe.HasKey(header):
		return failure(name, "a request from the test sandbox did not reach a mock API with its API key", egressRemedy)
	}
	return passed(name, "the API key is added on the host; the sandbox sees only a placeholder")
}

// discardLog drops the gateway's messages, which would only be about the refusal that the test provokes.
type discardLog struct{}

func (discardLog) Debugf(string, ...any) {}
func (discardLog) Infof(string, ...any)  {}
func (discardLog) Warnf(string, ...any)  {}
func (discardLog) Status(string)         {}
