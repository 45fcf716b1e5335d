package egress

import (
	"context"
	"net"
	"net/url"
	"path/filepath"
	"strconv"
	"strings"

	"parallel-cc/internal/egress/broker"
	"parallel-cc/internal/egress/outbound"
	"parallel-cc/internal/egress/proxy"
	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/textfile"
)

// shareAuthorities has the tools inside trust what was added to this machine.
// Their TLS is end to end, so it is they who meet a company's proxy.
func (g *Gateway) shareAuthorities(ctx context.Context) {
	const maxBundle = 4 << 20
	added := string(g.options.Network.Authorities)
	if added == "" {
		return
	}
	var own []byte
	for _, file := range []string{"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", "/var/lib/ca-certificates/ca-bundle.pem", "/etc/ssl/cert.pem"} {
		if len(own) == 0 {
			own, _ = g.box.Get(ctx, file, maxBundle) // an image has one of them, or none
		}
	}
	g.setenv(g.file("ca-bundle.pem", string(own)+"\n"+added), outbound.BundleVariables()...)
	g.setenv(g.file("ca-added.pem", added), outbound.NodeVariable)
}

func (o opener) openNPM() error {
	npm := o.options.NPM
	registry := broker.NewRegistry(npm.Registry, npm.Token, o.options.Network.Relay(), o.log)
	address, err := o.listen("tcp", anyPort, func(ctx context.Context, l net.Listener) { proxy.ServeHTTP(ctx, l, registry) })
	inside := "http://" + address + npm.Registry.EscapedPath() + "/"
	o.setenv(o.file("npmrc", "registry="+inside+"\n//"+address+"/:_authToken="+registry.Placeholder+"\naudit=false\n"), "NPM_CONFIG_USERCONFIG")
	// As variables, which outrank the project's own file. Lock files keep the real host.
	o.setenv(inside, "npm_config_registry")
	o.setenv(npm.Registry.Hostname(), "npm_config_replace_registry_host")
	for i, scope := range npm.Scopes {
		// npm lowers a variable's name and turns _ into -, and only then expands ${...} in it.
		if strings.Contains(scope, "_") || scope != strings.ToLower(scope) {
			alias := "parallelccscope" + strconv.Itoa(i)
			o.setenv(scope, alias)
			scope = "${" + alias + "}"
		}
		o.setenv(inside, "npm_config_"+scope+":registry")
	}
	return err
}

// NPMScopes returns the scopes that a checkout's .npmrc points at a registry.
func NPMScopes(checkout string, registry *url.URL) (scopes []string) {
	file := filepath.Join(checkout, ".npmrc")
	if !fsutil.IsRegular(file) {
		return nil
	}
	text, _ := textfile.ReadForeign(file)
	for line := range strings.Lines(text) {
		key, value, _ := strings.Cut(line, "=")
		scope, isScope := strings.CutSuffix(strings.TrimSpace(key), ":registry")
		if isScope && strings.HasPrefix(scope, "@") && strings.Trim(value, " \t\n\"'/") == registry.String() {
			scopes = append(scopes, scope)
		}
	}
	return scopes
}

// SSHConfig sends ssh through the proxy, if there is one. HOME is new each
// time, so there are no known hosts to go by.
func SSHConfig(proxied bool) string {
	config := "StrictHostKeyChecking accept-new\nUserKnownHostsFile " + provider.HomeDir + "/.ssh/known_hosts\n"
	if proxied {
		config += "Host * !localhost !127.0.0.1 !::1\n\tProxyCommand " + provider.GuestPath + " connect %h %p\n"
	}
	return config
}

func (o opener) openSSHAgent() error {
	socket, err := o.listen("unix", o.dir+"/ssh-agent", func(ctx context.Context, l net.Listener) {
		proxy.Each(ctx, l, func(conn net.Conn) {
			defer conn.Close()
			defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
			o.options.SSHKey.Serve(conn)
		})
	})
	o.setenv(socket, "SSH_AUTH_SOCK")
	return err
}
