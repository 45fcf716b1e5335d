package doctor

import (
	"context"
	"fmt"

	"parallel-cc/internal/egress/broker"
	"parallel-cc/internal/egress/outbound"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/run"
)

// checkCredential looks for the user's credential for the model, without using it. A missing one is no failure, because
// a command needs none.
func (d Doctor) checkCredential(ctx context.Context) provider.Check {
	const name = "credential"
	method := d.Config.Agent.AuthMethod
	var model broker.ModelOptions
	if err := model.LoadFromEnv(ctx, d.Env.Get, run.BrokerAuthMethod(method)); err != nil {
		check := info(name, err.Error()+"; only --prompt and --agent need a credential")
		check.Remedy = hint.Of(err)
		return check
	}
	return passed(name, fmt.Sprintf("%s for %s (found, but not tested)", method, model.Upstream.Host))
}

// checkHostProxy describes the proxy through which the host itself reaches the network. It makes no connection.
func checkHostProxy(getenv func(string) string) provider.Check {
	const name = "proxy"
	network, err := outbound.New(getenv)
	if err != nil {
		return warning(name, err.Error(), hint.Of(err))
	}
	check := passed(name, describeRoutes(network))
	for _, ignored := range network.Ignored {
		check = warning(name, check.Detail+"; "+ignored.Error(), hint.Of(ignored))
	}
	return check
}

func describeRoutes(network *outbound.Network) string {
	const direct = "directly"
	route := func(scheme string) string {
		if proxy := network.Proxy(scheme, "example.com"); proxy != nil {
			return "through " + proxy.Host
		}
		return direct
	}
	secure := route("https")
	plain := route("http")
	description := "allowed hosts are reached " + secure
	if plain != secure {
		return description + " over HTTPS, and " + plain + " over plain HTTP"
	}
	if secure == direct {
		return "no proxy is set; " + description
	}
	return description
}
