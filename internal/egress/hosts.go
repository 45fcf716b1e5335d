package egress

import (
	"context"
	"fmt"
	"net"
	"slices"

	"parallel-cc/internal/egress/allow"
	"parallel-cc/internal/egress/outbound"
	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
)

// Allow adds rules to the allowlist of an isolated sandbox's gateway. If it fails, the allowlist stays as it was.
// It must not be called concurrently with itself or with Close.
func (g *Gateway) Allow(ctx context.Context, rules allow.List) error {
	if g.options.Network == nil {
		network, err := outbound.New(g.options.Getenv)
		if err != nil {
			return err
		}
		g.options.Network = network
		warnOfIgnoredCAs(network, g.log)
	}
	if err := g.forwardLoopbackPorts(ctx, rules); err != nil {
		return err
	}
	// A rule that is given again moves to the end, where a mapping of a port overrides the earlier ones.
	texts := rules.Strings()
	others := slices.DeleteFunc(slices.Clone(g.proxy.Hosts()), func(rule allow.Rule) bool {
		return slices.Contains(texts, rule.String())
	})
	g.proxy.SetHosts(append(others, rules...), g.options.Network)
	return nil
}

func warnOfIgnoredCAs(network *outbound.Network, log provider.Log) {
	for _, err := range network.Ignored {
		log.Warnf("%v; %s", err, hint.Of(err))
	}
}

// forwardLoopbackPorts makes the ports of the host's loopback that rules allow available in the sandbox, unless they
// already are. It forwards either all of them or none.
func (g *Gateway) forwardLoopbackPorts(ctx context.Context, rules allow.List) error {
	opened := map[*client.Listener]allow.LoopbackForward{}
	for _, forward := range rules.LoopbackForwards() {
		if slices.Contains(g.forwarded, forward.Listen) {
			continue
		}
		listener, err := g.proxyListeners.opener.open(ctx, "tcp", forward.Listen.String())
		if err == nil {
			opened[listener] = forward
			continue
		}
		if !forward.Optional {
			for listener := range opened {
				_ = listener.Close()
			}
			return forwardError(forward, err)
		}
	}
	for listener, forward := range opened {
		g.forwarded = append(g.forwarded, forward.Listen)
		g.proxyListeners.serve(listener, func(ctx context.Context, listener net.Listener) {
			g.proxy.Forward(ctx, listener, forward.Target)
		})
	}
	return nil
}

func forwardError(forward allow.LoopbackForward, err error) error {
	cause := fmt.Errorf("cannot forward %s into the sandbox: %w", forward.Target, err)
	remedy := fmt.Sprintf("use a free port of 1024 or above in the sandbox, as in --allow-host localhost:PORT=%d",
		forward.Target.Port)
	return &provider.SettingError{Setting: "allow-host", Err: hint.With(cause, remedy)}
}
