package docker

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"
)

// endpoint is the address of an engine, with the settings for connecting to it.
type endpoint struct {
	// scheme is unix, npipe, tcp or ssh.
	scheme string
	// address is a path, HOST:PORT for tcp, or the whole URL for ssh.
	address string
	// variable names the environment variable that chose the endpoint, if one did.
	variable string
	// context names the Docker context that chose the endpoint, if one did.
	context string
	// certDir is set if the connection uses TLS. It may hold ca.pem, cert.pem and key.pem.
	certDir    string
	skipVerify bool
}

// String describes the endpoint, and the setting that chose it, for messages.
func (e endpoint) String() string {
	where := e.scheme + "://" + e.address
	if e.scheme == "ssh" {
		where = e.address
	}
	switch {
	case e.variable != "":
		return fmt.Sprintf("%s (from %s)", where, e.variable)
	case e.context != "":
		return fmt.Sprintf("%s (from the context %q)", where, e.context)
	}
	return where
}

// isConfigured reports whether the user chose the endpoint. Otherwise it is one of the well-known sockets.
func (e endpoint) isConfigured() bool { return e.variable != "" || e.context != "" }

// isLocal reports whether the endpoint is a socket, a pipe or a loopback address of the host.
func (e endpoint) isLocal() bool {
	if !e.isNetworked() {
		return true
	}
	u, err := url.Parse("//" + strings.TrimPrefix(e.address, "ssh://"))
	if err != nil {
		return false
	}
	return u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback()
}

// isNetworked reports whether a connection can be lost without either side noticing.
// That includes a loopback port, which may be forwarded to another machine.
func (e endpoint) isNetworked() bool { return e.scheme != "unix" && e.scheme != "npipe" }

// reconfigureHint tells the user how to choose a different endpoint.
func (e endpoint) reconfigureHint() string {
	switch {
	case e.variable != "":
		return "correct or unset " + e.variable
	case e.context != "":
		return "choose another context from `docker context ls`, for example with `docker context use default`"
	}
	return "set DOCKER_HOST to your container engine's address"
}

// parseHost parses an address in the form of DOCKER_HOST. useTLS chooses the default port.
// Its errors quote nothing but the scheme, because the rest of the address may hold a password.
func parseHost(host string, useTLS bool) (endpoint, error) {
	scheme, address, hasScheme := strings.Cut(host, "://")
	if !hasScheme {
		scheme = "tcp"
		address = host
	}
	if address == "" {
		return endpoint{}, errors.New("the address is empty")
	}
	if scheme == "unix" || scheme == "npipe" {
		return endpoint{scheme: scheme, address: address}, nil
	}
	if scheme != "tcp" && scheme != "ssh" {
		return endpoint{}, fmt.Errorf("the scheme %q is not supported", scheme)
	}
	u, err := url.Parse(scheme + "://" + address)
	if err != nil || u.Host == "" {
		return endpoint{}, errors.New("the address is not a valid HOST:PORT")
	}
	if _, hasPassword := u.User.Password(); hasPassword {
		return endpoint{}, errors.New("a password in the address is not supported")
	}
	if scheme == "ssh" {
		return endpoint{scheme: scheme, address: host}, nil
	}
	defaultPort := "2375"
	if useTLS {
		defaultPort = "2376"
	}
	address = net.JoinHostPort(cmp.Or(u.Hostname(), "localhost"), cmp.Or(u.Port(), defaultPort))
	return endpoint{scheme: scheme, address: address}, nil
}
