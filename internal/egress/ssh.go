package egress

import (
	"context"
	"net"

	"parallel-cc/internal/egress/proxy"
	"parallel-cc/internal/egress/sshagent"
	"parallel-cc/internal/egress/sshalias"
	"parallel-cc/internal/provider"
)

// SSHConfig returns the content of ~/.ssh/config for the sandbox. It sends ssh through the proxy if there is a proxy.
// It accepts new host keys, because a new sandbox has no known hosts.
func (o Options) SSHConfig() string {
	config := sshalias.Include +
		"StrictHostKeyChecking accept-new\n" +
		"UserKnownHostsFile " + provider.HomeDir + "/.ssh/known_hosts\n"
	if o.Proxy {
		config += "Host * !localhost !127.0.0.1 !::1\n" +
			"\tProxyCommand " + provider.GuestPath + " connect %h %p\n"
	}
	return config
}

func (s *setup) startSSHAgent(ctx context.Context) error {
	if s.options.SSHKey == nil {
		return nil
	}
	socket, err := s.gateway.brokerListeners.listen(ctx, "unix", s.dir+"/ssh-agent", serveSSHAgent(s.options.SSHKey))
	if err != nil {
		return err
	}
	s.setEnv(socket, "SSH_AUTH_SOCK")
	return nil
}

func serveSSHAgent(key *sshagent.Key) serveFunc {
	return func(ctx context.Context, listener net.Listener) {
		proxy.AcceptLoop(ctx, listener, func(conn net.Conn) {
			defer conn.Close()
			stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
			defer stop()
			key.Serve(conn)
		})
	}
}
