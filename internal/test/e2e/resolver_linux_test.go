package e2e

import (
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

// resolverUnsetProxy starts a script whose programs must do without the proxy variables.
const resolverUnsetProxy = "unset HTTP_PROXY http_proxy HTTPS_PROXY https_proxy ALL_PROXY all_proxy NODE_USE_ENV_PROXY; "

// resolverFakeInternet makes every allowed name lead to one server, which responds with the name that it was asked
// for. It does so as the host's proxy, which it returns, so that the host never has to look up a name.
func (f *fixture) resolverFakeInternet() *Server {
	respondWithHost := func(w http.ResponseWriter, r *http.Request) { fmt.Fprintln(w, r.Host) }
	connect := ConnectProxy(StartServer(f, respondWithHost).Address())
	companyProxy := StartServer(f, func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodConnect {
			connect(w, r)
		} else {
			respondWithHost(w, r)
		}
	})
	f.setenv("HTTPS_PROXY="+companyProxy.URL, "HTTP_PROXY="+companyProxy.URL)
	return companyProxy
}

// resolverWarning returns the line that is printed for a refused lookup.
func resolverWarning(name, rule string) string {
	return "parallel-cc: warning: blocked a lookup of " + name + ", which is not on the allowlist; " +
		"allow it with --allow-host " + rule + "\n"
}

// resolverCheckBasics checks, with busybox alone, that the configured provider gives a sandbox the resolver.
func (f *fixture) resolverCheckBasics(flags ...string) {
	f.Helper()
	f.resolverFakeInternet()
	j := f.startRun(resolverUnsetProxy+`busybox wget -qO- http://allowed.test/; busybox wget -qO- http://other.test/ 2>/dev/null`,
		append(flags, "--allow-host", "allowed.test")...).exits(1)
	Equal(f, "the response", j.stdout.String(), "allowed.test\n")
	Contains(f, j.stderr.String(), resolverWarning("other.test", "other.test"))
}

func TestResolverServesProgramsThatIgnoreTheProxy(t *testing.T) {
	f := newFixtureAs(t, AsOtherUser())
	secure, caFile := StartTLS(t, RespondWith("secure"), "secure.test")
	companyProxy := StartServer(t, ConnectProxy(secure.Address()))
	plainProxy := StartServer(t, func(w http.ResponseWriter, r *http.Request) { fmt.Fprintln(w, r.Method, r.URL) })
	f.sh(`cp "$1" ../ca.pem`, resolverReadableCopy(t, caFile))
	f.setenv("HTTPS_PROXY="+companyProxy.URL, "HTTP_PROXY="+plainProxy.URL, "SSL_CERT_FILE="+f.root+"/ca.pem")

	j := f.startRun(resolverUnsetProxy+`set -e
		node -e 'fetch("https://secure.test/").then(r => r.text()).then(console.log)'
		node -e 'dns.promises.resolve4("secure.test").then(a => console.log("c-ares", a[0].startsWith("127.")))'
		curl -sS https://SECURE.test.:8443/ -k; echo
		RES_OPTIONS=use-vc curl -sS http://a.wild.test/over-tcp
		GODEBUG=netdns=go GOPROXY=http://b.wild.test GOFLAGS=-mod=mod go list -m -versions example.test/mod 2>&1 | grep -c example.test/mod
		! curl -s https://secure.test:444/
		! curl -s https://wild.test/`,
		append(hostToolFlags(t), "--json", "--allow-host", "secure.test,secure.test:8443,*.wild.test")...).exits(0)

	Contains(t, j.stderr.String(), "secure\nc-ares true\nsecure\nGET http://a.wild.test/over-tcp\n", resolverWarning("wild.test", "wild.test"))
	network := j.runResult().Network
	var allowed []string
	for _, reached := range network.Allowed {
		allowed = append(allowed, fmt.Sprint(reached.Host, ":", reached.Port))
	}
	Equal(t, "the allowed destinations", strings.Join(allowed, " "), "secure.test:443 secure.test:8443 a.wild.test:80 b.wild.test:80")
	Equal(t, "the refused destinations", fmt.Sprint(network.Refused), "[{wild.test --allow-host wild.test 0 1}]")
	Equal(t, "what the host's proxy was asked", len(companyProxy.Requests()), 2)
	f.assertNoLeftovers()
}

// resolverReadableCopy returns the path of a copy of a file that every user can read.
func resolverReadableCopy(t *testing.T, file string) string {
	copied := TempDir(t) + "/copy"
	Write(t, copied, Read(t, file))
	return copied
}

func TestResolverSaysWhatToAllowInAPlainRun(t *testing.T) {
	f := newFixture(t)
	// A plain run must not read these settings, or it would fail and warn.
	f.setenv("HTTPS_PROXY=ftp://invalid", "SSL_CERT_FILE="+f.root+"/gone.pem")
	j := f.startRun(`exec 2>&1; echo proxies: $(env | grep -ci _proxy); cd /tmp
		npm install --no-audit --no-update-notifier --loglevel http left-pad >log 2>&1
		grep 'code E' log; echo attempts: $(grep -c 'attempt . failed' log)
		for name in registry.yarnpkg.com db.test DB.test $(hostname) app.localhost 192.0.2.1; do
			/bin/busybox nslookup $name >/dev/null
		done
		python3 -c 'import socket; print(socket.gethostbyname("app.localhost"))'
		python3 -m pip download --trusted-host pypi.org left-pad >log 2>&1; echo retries of pip: $(grep -c Retrying log)`, hostToolFlags(t)...).exits(0)
	Contains(t, j.stdout.String(), "proxies: 0\n", "code ENOTFOUND", "attempts: 1\n", "127.0.0.1\n", "retries of pip: 0\n")
	Equal(t, "the warnings", j.stderr.String(),
		resolverWarning("registry.npmjs.org", "@npm")+resolverWarning("db.test", "db.test")+resolverWarning("pypi.org", "@pypi"))
}

// npm would look for a newer version of itself, and would audit what it has installed.
func TestCommandThatNeedsNoHostGetsNoWarning(t *testing.T) {
	f := newFixture(t)
	f.sh(`mkdir lib; echo '{"name":"lib","version":"1.0.0"}' >lib/package.json
		echo '{"dependencies":{"lib":"file:lib"},"scripts":{"test":"sleep 1; echo passed"}}' >package.json`)
	Contains(t, f.runQuietly("npm install; npm test", hostToolFlags(t)...), "added 1 package", "passed")
}

func TestResolverLeavesPortsFreeUntilALookup(t *testing.T) {
	f := newFixture(t)
	f.resolverFakeInternet()
	output := f.runForOutput(resolverUnsetProxy+`set -e; echo local >index.html
		httpd -f -p 0.0.0.0:8000 & server=$!
		until wget -qO- http://127.0.0.1:8000/ 2>/dev/null; do sleep 0.05; done
		! wget -qO- http://api.test:8000/ 2>/dev/null
		kill $server; wait $server 2>/dev/null || true
		wget -qO- http://api.test:8000/
		httpd -p 127.0.0.1:8000; wget -qO- http://127.0.0.1:8000/`, "--allow-host", "api.test:8000")
	Contains(t, output, "local\napi.test:8000\nlocal\n", "cannot reach api.test:8000", "make it listen on 127.0.0.1")
}

func TestResolverServesMoreNamesThanItsTableHolds(t *testing.T) {
	f := newFixture(t)
	companyProxy := f.resolverFakeInternet()
	Equal(t, "the output", f.runForOutput(`python3 -c '
import socket
def get(conn): conn.sendall(b"GET / HTTP/1.0\r\nHost: x\r\n\r\n"); return conn.makefile().read().endswith("x\n")
first = socket.create_connection(("first.wild.test", 443))
print(sum(get(socket.create_connection((f"n{i}.wild.test", 443))) for i in range(600)), get(first))
print(sum(" 0A " in line and ":01BB " in line for line in open("/proc/net/tcp")) < 300)
last = socket.create_connection(("last.wild.test", 443)); last.sendall(b"GET / HTTP/1.0\r\n\r\n")'`,
		append(hostToolFlags(t), "--allow-host", "*.wild.test:443")...), "600 True\nTrue")
	Equal(t, "the connection made just before the exit was delivered",
		slices.ContainsFunc(companyProxy.Requests(), func(r Request) bool { return r.URI == "last.wild.test:443" }), true)
}

func TestResolverGivesEachExecItsOwnAllowlist(t *testing.T) {
	f := newFixture(t)
	f.resolverFakeInternet()
	f.createKept("--allow-host", "both.test")
	const awaitGo = "echo ready; until [ -e /tmp/go ]; do sleep 0.05; done; "
	older := f.startExec(resolverUnsetProxy+awaitGo+`wget -qO- http://both.test/ http://older.test/; ! wget -qO- http://newer.test/ 2>/dev/null`,
		"--allow-host", "older.test")
	older.stdout.WaitFor(t, "ready")
	newer := f.startExec(resolverUnsetProxy+`wget -qO- http://both.test/ http://newer.test/; `+awaitGo+
		`until [ -e /tmp/end ]; do sleep 0.05; done
		(until [ -e /tmp/idle ]; do sleep 0.05; done; nslookup both.test >/tmp/partial 2>&1; mv /tmp/partial /tmp/between) >/dev/null 2>&1 &`,
		"--allow-host", "newer.test")
	newer.stdout.WaitFor(t, "ready")
	container := f.containers()[0]
	f.docker("exec", container, "touch", "/tmp/go")
	Equal(t, "the older exec's output", older.exits(0).stdout.String(), "ready\nboth.test\nolder.test\n")
	Equal(t, "the older exec's warnings", older.stderr.String(), resolverWarning("newer.test", "newer.test"))
	f.docker("exec", container, "touch", "/tmp/end")
	Equal(t, "the newer exec's output", newer.exits(0).stdout.String()+newer.stderr.String(), "both.test\nnewer.test\nready\n")

	Contains(t, f.docker("exec", container, "sh", "-c", "touch /tmp/idle; until cat /tmp/between 2>/dev/null; do sleep 0.05; done"), "NXDOMAIN")
	f.killAndCheck()
}

func TestResolverOnOtherProviders(t *testing.T) {
	t.Parallel()
	t.Run("native", func(t *testing.T) { newFixtureAs(t, AsOtherUser()).useNative().resolverCheckBasics() })
	t.Run("e2b", func(t *testing.T) {
		f, _ := newE2BFixture(t)
		f.resolverCheckBasics()
	})
	t.Run("rootless Podman", func(t *testing.T) {
		f := newFixtureAs(t, AsOtherUser())
		f.useEngine(StartPodman(t))
		f.resolverCheckBasics()
	})
	t.Run("gVisor", func(t *testing.T) {
		f := newFixtureAs(t, AsOtherUser())
		f.sh(`printf '#!/bin/sh\nexec %s --network=none "$@"\n' "$(command -v runsc)" >../runsc; chmod +x ../runsc`)
		f.useEngine(StartDocker(t, "--add-runtime", "runsc="+f.root+"/runsc"))
		f.resolverCheckBasics("--runtime", "runsc")
	})
	t.Run("an engine that cannot see the host's files", func(t *testing.T) {
		f := newFixtureAs(t, AsOtherUser())
		engine := StartDocker(t)
		engine.HideDir(t, f.root)
		f.useEngine(engine)
		f.resolverCheckBasics()
	})
}

func TestAllowlistReachesLocalServersAndMappedPorts(t *testing.T) {
	f := newFixture(t)
	database := StartServer(t, RespondWith("database\n"))
	// busybox's wget ignores NO_PROXY, and Python does not match [::1] against ::1.
	Equal(t, "the output", f.runForOutput(`set -e; echo local >index.html
		python3 -m http.server --bind :: 8000 >/dev/null 2>&1 &
		until curl -sfo /dev/null http://127.0.0.1:8000/; do sleep 0.05; done
		for host in 0.0.0.0 $(hostname) '[::1]' 127.0.0.2 localhost app.localhost; do
			url=http://$host:8000/
			echo $(curl -sSg $url) $(/bin/busybox wget -qO- $url) $(curl -sSg --noproxy '' --proxytunnel $url) \
				$(python3 -c 'import sys, urllib.request as r; print(r.urlopen(sys.argv[1]).read().decode())' $url)
		done | uniq -c | xargs
		! /bin/busybox wget -qO- http://0.0.0.0:8001/ 2>/dev/null
		curl -sS http://localhost:5432/; curl -sS --noproxy '' http://localhost:5432/
		! curl -s `+database.URL,
		append(hostToolFlags(t), "--allow-host", "localhost:5432="+portOf(database.Address()))...),
		"6 local local local local\ndatabase\ndatabase")
}

func TestAllowlistOnAnInternalNetwork(t *testing.T) {
	f := newFixture(t)
	engine := StartDocker(t, "--dns", "172.17.0.1")
	f.useEngine(engine)
	var upstream net.PacketConn
	engine.InNetwork(t, func() (err error) {
		upstream, err = net.ListenPacket("udp", ":53")
		return err
	})
	defer upstream.Close()
	var queries Buffer
	go serveDNS(upstream, &queries)
	f.resolverFakeInternet()
	f.docker("network", "create", "--internal", "inner")
	f.docker("network", "create", "outer")
	f.docker("run", "--detach", "--network", "inner", "--name", "db", "--network-alias", "db.svc", Image,
		"sh", "-c", "echo database >/tmp/index.html; httpd -f -p 8000 -h /tmp")

	j := f.startRun(`set -e; until wget -Y off -qO- http://db:8000/; do sleep 0.05; done
		wget -qO- http://db:8000/ http://db.svc:8000/ http://allowed.test:443/; ! wget -qO- http://proxied.test/ 2>/dev/null
		`+resolverUnsetProxy+`wget -qO- http://allowed.test/; ! wget -qO- http://other.test/ 2>/dev/null`,
		"--network", "inner", "--allow-host", "allowed.test").exits(0)
	Equal(t, "the responses", j.stdout.String(), "database\ndatabase\ndatabase\nallowed.test:443\nallowed.test\n")
	Contains(t, j.stderr.String(), resolverWarning("other.test", "other.test"))
	Equal(t, "warnings about a request to the proxy", strings.Count(j.stderr.String(), "--allow-host proxied.test"), 1)
	Equal(t, "the names that the engine's DNS server was asked for", queries.String(), "")
	Contains(t, f.startRun("true", "--network", "outer", "--allow-host", "allowed.test").exits(125).stderr.String(),
		"cannot be enforced on the network outer", "docker network create --internal")

	f.createKept("--network", "outer")
	Contains(t, f.cli(1, "sandbox", "update", "box", "--allow-host", "allowed.test"), "has no allowlist")
}

func TestWarningsWaitForAFullScreenProgram(t *testing.T) {
	f := newFixture(t)
	c := f.onTerminal(f.sandboxCommand(`look() { nslookup $1 >/dev/null; }
		look plain.test; read line
		printf '\033[?1049hdrawn'; read line; look first.test; echo still drawn; read line; printf 'left\033[?1049l'; read line
		printf '\033[?2004hinput box'; read line; look second.test; echo last words`))
	c.expect("--allow-host plain.test")
	for _, next := range []string{"drawn", "still drawn", "left", "input box", "last words"} {
		c.press("\r")
		c.expect(next)
		if next == "left" {
			c.expect("--allow-host first.test")
		}
	}
	c.expect("--allow-host second.test")
	c.exits(0)
}
