package egress

import (
	"context"
	"crypto/rand"
	"strings"

	"parallel-cc/internal/egress/broker"
	"parallel-cc/internal/egress/outbound"
	"parallel-cc/internal/egress/proxy"
	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/tunnel"
)

// setup starts the services of a new gateway, and configures the tools inside the sandbox to use them.
type setup struct {
	gateway *Gateway
	options Options
	sandbox *client.Client
	log     provider.Log
	// dir is this gateway's own directory inside the sandbox, and files are the files to upload there.
	dir   string
	files []client.File
}

func newSetup(gateway *Gateway, sandbox *client.Client, log provider.Log) *setup {
	return &setup{
		gateway: gateway,
		options: gateway.options,
		sandbox: sandbox,
		log:     log,
		dir:     provider.RuntimeDir + "/" + strings.ToLower(rand.Text()[:8]),
	}
}

// run takes each step in order. A step does nothing if the options do not ask for its service.
func (s *setup) run(ctx context.Context) error {
	// The proxy comes first, so that no other listener takes a port that the proxy must forward.
	if err := s.startProxy(ctx); err != nil {
		return err
	}
	if err := s.startModelBroker(ctx); err != nil {
		return err
	}
	if err := s.startNPMBroker(ctx); err != nil {
		return err
	}
	s.addCACertificates(ctx)
	if err := s.createDir(ctx); err != nil {
		return err
	}
	return s.startSSHAgent(ctx)
}

// setEnv gives several environment variables the same value.
func (s *setup) setEnv(value string, names ...string) {
	for _, name := range names {
		s.gateway.Env = append(s.gateway.Env, name+"="+value)
	}
}

// addFile queues a file for createDir, and returns the file's path inside the sandbox.
func (s *setup) addFile(name, content string) string {
	s.files = append(s.files, client.File{Name: name, Content: content})
	return s.dir + "/" + name
}

// createDir creates the gateway's directory with the queued files. The SSH agent's socket needs the directory too.
func (s *setup) createDir(ctx context.Context) error {
	if len(s.files) == 0 && s.options.SSHKey == nil {
		return nil
	}
	if err := s.sandbox.Put(ctx, s.dir, s.files...); err != nil {
		return err
	}
	if !s.options.Shared {
		return nil
	}
	// The sandbox outlives the gateway, so the guest must delete the directory when this tunnel ends.
	return s.sandbox.Lease(ctx, tunnel.Lease{TempPath: tunnel.Raw(s.dir)})
}

// startProxy starts the two ways to reach allowed hosts: the resolver, and the proxy itself. The resolver alone costs
// no round trip, because every run without a network has one.
func (s *setup) startProxy(ctx context.Context) error {
	options := s.options
	if !options.Proxy && !options.Isolated {
		return nil
	}
	resolver, err := s.openResolver(ctx)
	if err != nil {
		return err
	}
	var local proxy.Local
	if options.Proxy && options.Isolated {
		hostname := awaitHostname(ctx, resolver)
		local = proxy.Local{Sandbox: s.sandbox, Hostname: hostname, HasNetwork: options.InternalNetwork}
	}
	s.gateway.proxy = proxy.New(proxy.Options{
		Hosts:         options.Hosts,
		Network:       options.Network,
		Local:         local,
		UpdateCommand: options.UpdateCommand,
	}, s.log)
	if resolver != nil {
		go s.gateway.serveResolver(resolver)
	}
	if !options.Proxy {
		s.configureOfflineTools()
		return nil
	}
	return s.listenAsProxy(ctx, local.Hostname)
}

// configureOfflineTools configures the package managers of a sandbox that can reach nothing.
func (s *setup) configureOfflineTools() {
	if s.options.NPM != nil || s.options.InternalNetwork {
		return
	}
	// These tools repeat a failed lookup whatever the resolver answers, npm and pnpm for 70 seconds.
	s.setEnv("0", "npm_config_fetch_retries", "pnpm_config_fetch_retries", "PIP_RETRIES", "UV_HTTP_RETRIES",
		"CARGO_NET_RETRY")
	// These requests would cause a warning about a blocked host in a command that needs none, such as `npm test`.
	s.setEnv("false", "npm_config_update_notifier", "pnpm_config_update_notifier", "npm_config_audit",
		"YARN_ENABLE_TELEMETRY")
	s.setEnv("1", "PIP_DISABLE_PIP_VERSION_CHECK")
}

func (s *setup) listenAsProxy(ctx context.Context, hostname string) error {
	// The forwards need particular ports, so they come before the proxy's listener, which takes any port.
	if err := s.gateway.forwardLoopbackPorts(ctx, s.options.Hosts); err != nil {
		return err
	}
	address, err := s.gateway.proxyListeners.listen(ctx, "tcp", anyLoopbackPort, s.gateway.proxy.Serve)
	if err != nil {
		return err
	}
	// ALL_PROXY is an HTTP URL too, because Python's httpx needs an extra package for SOCKS.
	s.setEnv("http://"+address, "HTTP_PROXY", "http_proxy", "HTTPS_PROXY", "https_proxy", "ALL_PROXY", "all_proxy")
	s.setEnv(s.noProxy(hostname), "NO_PROXY", "no_proxy")
	s.setEnv("1", "NODE_USE_ENV_PROXY")
	s.setEnv(address, tunnel.ProxyVariable)
	return nil
}

// noProxy returns the value of NO_PROXY. It lacks [::1], which some clients need and httpx rejects. The proxy sends
// requests for that address back into the sandbox.
func (s *setup) noProxy(hostname string) string {
	const addresses = "localhost,127.0.0.1,::1,0.0.0.0"
	// A native sandbox has the name of the host, which a rule may allow.
	if ports, _ := s.options.Hosts.Ports(hostname); hostname == "" || len(ports) > 0 {
		return addresses
	}
	return addresses + "," + hostname
}

func (s *setup) startModelBroker(ctx context.Context) error {
	if s.options.Model == nil {
		return nil
	}
	listeners := s.gateway.brokerListeners
	model := broker.NewModel(listeners.ctx, *s.options.Model, s.options.Network.RedactingTransport(), s.log)
	address, err := listeners.listen(ctx, "tcp", anyLoopbackPort, serveHTTP(model))
	if err != nil {
		return err
	}
	s.gateway.Model = model
	s.gateway.Env = append(s.gateway.Env, model.Env(address)...)
	return nil
}

// addCACertificates makes the tools in the sandbox trust the CA certificates that were added to the host.
// The tools make their own TLS connections, so they see the certificates of a corporate proxy that intercepts TLS.
func (s *setup) addCACertificates(ctx context.Context) {
	if len(s.options.Hosts) == 0 || len(s.options.Network.ExtraCAs) == 0 {
		return
	}
	extra := string(s.options.Network.ExtraCAs)
	bundle := s.readImageCABundle(ctx) + "\n" + extra
	s.setEnv(s.addFile("ca-bundle.pem", bundle), outbound.CABundleVariables()...)
	s.setEnv(s.addFile("ca-added.pem", extra), outbound.NodeExtraCAsVariable)
}

// readImageCABundle returns the CA certificates of the sandbox's image, or "" if the image has none.
func (s *setup) readImageCABundle(ctx context.Context) string {
	const maxBundleSize = 4 << 20
	for _, path := range []string{
		"/etc/ssl/certs/ca-certificates.crt",
		"/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
		"/var/lib/ca-certificates/ca-bundle.pem",
		"/etc/ssl/cert.pem",
	} {
		// Each distribution uses a different path, so most of these reads fail.
		bundle, _ := s.sandbox.Get(ctx, path, maxBundleSize)
		if len(bundle) > 0 {
			return string(bundle)
		}
	}
	return ""
}
