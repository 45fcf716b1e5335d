package e2e

import (
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"golang.org/x/net/dns/dnsmessage"

	"parallel-cc/internal/guest/client"
	. "parallel-cc/internal/test/testrig"
	"parallel-cc/internal/tunnel"
)

func TestOnlyListedPortsAreReached(t *testing.T) {
	forEachUser(t, func(f *fixture) {
		listed := StartServer(f, RespondWith("listed"))
		unlisted := StartServer(f, RespondWith("unlisted"))
		echo := ServeTCP(f, Echo)
		j := f.start(f.sandboxCommand(`exec 2>&1
			try() { curl -sf -m 60 "$@" || printf 'failed'; echo; }
			for url in $A $B; do
				try $url; try --noproxy '' $url; try --noproxy '' --proxytunnel $url; `+
			`try --noproxy '' --socks5-hostname $PARALLEL_CC_PROXY $url
			done
			seq 100000 | /bin/busybox nc localhost $ECHO | tail -1
			curl -s http://other.test/path; curl -s -o /dev/null -w '%{http_connect}\n' https://other.test:8443/; true`,
			append(hostToolFlags(f.T), "--json", "--allow-host", listed.Address(), "--allow-host", "LocalHost:"+portOf(echo),
				"-e", "A="+listed.URL, "-e", "B="+unlisted.URL, "-e", "ECHO="+portOf(echo))...)).exits(0)
		var warnings, commandOutput string
		for line := range strings.Lines(j.stderr.String()) {
			if strings.HasPrefix(line, "parallel-cc: warning") {
				warnings += line
			} else {
				commandOutput += line
			}
		}
		Equal(f, "the command's output", commandOutput, strings.Repeat("listed\n", 4)+strings.Repeat("failed\n", 4)+"100000\n"+
			"parallel-cc: blocked other.test:80, which is not on the allowlist; allow it with --allow-host other.test\n403\n")
		Equal(f, "the warnings", strings.ReplaceAll(warnings, "parallel-cc: warning: ", ""),
			fmt.Sprintf("blocked %s, which is not on the allowlist; allow it with --allow-host %[1]s\n", unlisted.Address())+
				"blocked other.test:80, which is not on the allowlist; allow it with --allow-host other.test\n"+
				"blocked other.test:8443, which is not on the allowlist; allow it with --allow-host other.test:8443\n")
		Equal(f, "requests at the unlisted server", len(unlisted.Requests()), 0)
		network := j.runResult().Network
		Equal(f, "the allowed and refused destinations", fmt.Sprint(network.Allowed, network.Refused[0].Count, network.Refused[2]),
			fmt.Sprintf("[{127.0.0.1  %s 4} {localhost  %s 1}] 3 {other.test --allow-host other.test:8443 8443 1}",
				portOf(listed.Address()), portOf(echo)))
		f.assertNoLeftovers()
	})
}

// The server reads slowly, so data is still on its way when the command exits.
func TestDataSentJustBeforeExitIsDelivered(t *testing.T) {
	f := newFixture(t)
	const size, shortConnections = 6 << 20, 40
	var arrived atomic.Int64
	slow := ServeTCP(t, func(conn net.Conn) {
		for n := int64(1); n > 0; time.Sleep(10 * time.Millisecond) {
			n, _ = io.CopyN(io.Discard, conn, 64<<10)
			arrived.Add(n)
		}
	})
	const connect = `exec 3<>/dev/tcp/${PARALLEL_CC_PROXY/://}; ` +
		`printf 'CONNECT %s HTTP/1.1\r\nHost: x\r\n\r\n' 127.0.0.1:$PORT >&3; read <&3; read <&3; `
	for script, want := range map[string]int64{
		"head -c $SIZE /dev/zero >/dev/tcp/127.0.0.1/$PORT":                      size,
		connect + "head -c $SIZE /dev/zero >&3":                                  size,
		"for ((i=0; i<NOTES; i++)); do printf x >/dev/tcp/127.0.0.1/$PORT; done": shortConnections,
	} {
		arrived.Store(0)
		Equal(t, "the output",
			f.runWithHostBash(script, "--allow-host", slow, "-e", "PORT="+portOf(slow), "-e", fmt.Sprint("SIZE=", size),
				"-e", fmt.Sprint("NOTES=", shortConnections)), "")
		Eventually(t, "all of: "+script, func() bool { return arrived.Load() == want })
	}
}

// runWithHostBash runs a script in a sandbox with this machine's bash, which supports /dev/tcp, and returns all output.
func (f *fixture) runWithHostBash(script string, flags ...string) string {
	f.Helper()
	return f.cli(0, slices.Concat([]string{"sandbox-run"}, hostToolFlags(f.T), flags, []string{"--", "/usr/bin/bash", "-ec", script})...)
}

func TestConnectionResetReachesTheSandboxAsAReset(t *testing.T) {
	f := newFixture(t)
	server := ServeTCP(t, func(conn net.Conn) {
		_, _ = io.CopyN(conn, conn, 5)
		tunnel.Reset(conn)
	})
	Contains(t, f.runWithHostBash("exec 3<>/dev/tcp/127.0.0.1/$PORT; echo part >&3; ! cat <&3",
		"--allow-host", server, "-e", "PORT="+portOf(server)), "part\n", "reset by peer")
}

func TestConnectionLimitIsReportedOnce(t *testing.T) {
	f := newFixture(t)
	echo := ServeTCP(t, Echo)
	output := f.runWithHostBash(`for ((i=0; i<LIMIT; i++)); do exec {fd}<>/dev/tcp/127.0.0.1/$PORT; echo >&$fd; read <&$fd; done
		exec 3<>/dev/tcp/127.0.0.1/$PORT {fd}>&-; echo one more >&3; head -1 <&3`,
		"--allow-host", echo, "-e", "PORT="+portOf(echo), "-e", fmt.Sprint("LIMIT=", client.MaxConnections))
	Equal(t, "the output", output,
		"one more\nparallel-cc: warning: the sandbox has reached the limit of 512 open connections to "+
			echo+"; new ones wait until one closes\n")
}

// serveDNS resolves every name to 127.0.0.1, and writes the name to log. It returns when conn is closed.
func serveDNS(conn net.PacketConn, log *Buffer) {
	packet := make([]byte, 1500)
	for {
		n, from, err := conn.ReadFrom(packet)
		if err != nil {
			return
		}
		var m dnsmessage.Message
		if m.Unpack(packet[:n]) != nil || len(m.Questions) == 0 {
			continue
		}
		question := m.Questions[0]
		fmt.Fprintln(log, question.Name)
		m.Response = true
		m.RecursionAvailable = true
		m.Additionals = nil
		if question.Type == dnsmessage.TypeA {
			m.Answers = []dnsmessage.Resource{{
				Header: dnsmessage.ResourceHeader{Name: question.Name, Class: question.Class},
				Body:   &dnsmessage.AResource{A: [4]byte{127, 0, 0, 1}},
			}}
		}
		answer, _ := m.Pack()
		_, _ = conn.WriteTo(answer, from)
	}
}

// A DNS query could carry data out of the sandbox, so a name that is not allowed must never reach a resolver.
func TestANameIsNotResolvedUntilItIsAllowed(t *testing.T) {
	f := newFixtureAs(t, nil)
	engine := StartDocker(t, "--dns", "172.17.0.1")
	f.useEngine(engine)
	var queries Buffer
	var resolver net.PacketConn
	origin := NewServer(t, RespondWith("origin"))
	engine.InNetwork(t, func() (err error) {
		_ = origin.Listener.Close()
		origin.Listener, err = net.Listen("tcp", "127.0.0.1:80")
		if err != nil {
			return err
		}
		resolver, err = net.ListenPacket("udp", "172.17.0.1:53")
		return err
	})
	defer resolver.Close()
	origin.Start()
	go serveDNS(resolver, &queries)
	// parallel-cc itself must use the same resolver, so that its queries are logged too.
	Write(t, f.root+"/resolv.conf", "nameserver 172.17.0.1\n")
	f.prefix = append(engine.NsenterPrefix("net"), "unshare",
		"--mount", "sh", "-c", `mount --bind "$0" /etc/resolv.conf && exec "$@"`, f.root+"/resolv.conf")

	j := f.start(f.sandboxCommand(`nslookup canary.blocked.test; `+
		`nslookup canary.blocked.test 172.17.0.1; wget -qO- http://canary.blocked.test/
		wget -qO- http://www.allowed.test/`, "--allow-host", "*.allowed.test")).exits(1)
	Contains(t, j.stderr.String(),
		"blocked www.allowed.test:80, which resolves to the private address 127.0.0.1; allow that address with --allow-host 127.0.0.1:80")
	Equal(t, "names asked for", strings.ReplaceAll(queries.String(), "www.allowed.test.\n", ""), "")
	Contains(t, queries.String(), "www.allowed.test.")
	Equal(t, "requests at the origin", len(origin.Requests()), 0)
	Equal(t, "with its address listed",
		f.runInSandbox("wget -qO- http://www.allowed.test/", "--allow-host", "*.allowed.test,127.0.0.1:80", "--user", "nobody"), "origin")
}

// makePackages is a script that fills the directory site with an npm package, a Python wheel, a Go module and a git
// repository. Its argument is the URL at which site is served.
const makePackages = `
	mkdir -p site/npm site/simple/tool site/go/example.test/mod/@v package example.test/mod@v1.0.0 tool-1.0.dist-info
	echo '{"name":"tool","version":"1.0.0"}' >package/package.json; tar -czf site/npm/tool-1.0.0.tgz package
	echo '{"name":"tool","dist-tags":{"latest":"1.0.0"},"versions":{"1.0.0":{"name":"tool",` +
	`"version":"1.0.0","dist":{"tarball":"'$1'/npm/tool-1.0.0.tgz"}}}}' >site/npm/tool
	for scope in @team @my_team; do mkdir site/npm/$scope; sed 's|"tool"|"'$scope'/tool"|g' site/npm/tool >site/npm/$scope/tool; done
	printf 'Metadata-Version: 2.1\nName: tool\nVersion: 1.0\n' >tool-1.0.dist-info/METADATA; touch tool-1.0.dist-info/RECORD
	printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n' >tool-1.0.dist-info/WHEEL
	/usr/bin/python3 -m zipfile -c site/simple/tool/tool-1.0-py3-none-any.whl tool-1.0.dist-info
	echo 'module example.test/mod' | tee example.test/mod@v1.0.0/go.mod >site/go/example.test/mod/@v/v1.0.0.mod
	echo '{"Version":"v1.0.0"}' >site/go/example.test/mod/@v/v1.0.0.info
	/usr/bin/python3 -c 'import zipfile; z = zipfile.ZipFile("site/go/example.test/mod/@v/v1.0.0.zip", "w"); ` +
	`z.write("example.test/mod@v1.0.0/go.mod"); z.close()'
	git clone -q --bare main site/repo.git; git -C site/repo.git config http.receivepack true`

func TestToolsWorkThroughACompanyProxy(t *testing.T) {
	f := newFixture(t)
	tools := hostToolFlags(t)
	f.sh("cd ..; "+makePackages, "https://packages.test")
	origin, caFile := StartTLS(t, f.siteHandler(), "packages.test")
	companyProxy := StartServer(t, ConnectProxy(origin.Address()))
	f.sh(`ssh-keygen -q -t rsa -m PEM -N '' -f ../private; cat ../private >>"$1"`, caFile)
	f.setenv("https_proxy=http://dev:dummy-password@"+companyProxy.Address(), "SSL_CERT_FILE="+caFile)

	Equal(t, "what the tools got", f.runInSandbox(`cd /tmp; site=https://packages.test
		curl -sSf $site:8443/go/example.test/mod/@v/v1.0.0.mod
		git clone -q $site/repo.git; cat repo/a
		mkdir n; (cd n; npm install --silent --no-audit --no-update-notifier --registry $site/npm/ tool; ls node_modules)
		python3 -m pip install -q --disable-pip-version-check --root-user-action ignore --target p --index-url $site/simple tool; ls p
		GOPROXY=$site/go GOSUMDB=off go mod download example.test/mod@v1.0.0; ls $GOMODCACHE/example.test
		env | grep -c dummy-password || grep -rl PRIVATE ~/.parallel-cc || true`,
		append(tools, "--allow-host", "packages.test", "--allow-host", "packages.test:8443")...),
		"module example.test/mod\none\ntool\ntool-1.0.dist-info\nmod@v1.0.0\n0")
	requests := companyProxy.Requests()
	Equal(t, "what the proxy was asked", requests[0].URI+" "+requests[1].URI, "packages.test:8443 packages.test:443")
	Equal(t, "the proxy's credentials", requests[0].Header.Get("Proxy-Authorization"),
		"Basic "+base64.StdEncoding.EncodeToString([]byte("dev:dummy-password")))

	f.setenv("https_proxy=http://dev:dummy-password@" + RefusingAddress(t))
	output := f.start(f.sandboxCommand("curl -s https://packages.test/",
		append(tools, "--allow-host", "packages.test")...)).exits(56).stderr.String()
	Contains(t, output, "packages.test:443 is allowed, but cannot be reached: cannot connect to the host's proxy")
	Equal(t, "the error shows the password", strings.Contains(output, "dummy-password"), false)
}

func TestMissingCACertificateFileOnlyWarns(t *testing.T) {
	f := newFixture(t)
	server := StartServer(t, RespondWith("page"))
	f.setenv("SSL_CERT_FILE=" + f.root + "/gone.pem")
	Contains(t, f.runWithHostBash("curl -s "+server.URL, "--allow-host", server.Address()),
		"page", "warning: SSL_CERT_FILE is ignored", "gone.pem")
}

func TestDoctorReportsAProxyForPlainHTTP(t *testing.T) {
	f := newFixture(t)
	companyProxy := StartServer(t, RespondWith(""))
	f.setenv("HTTP_PROXY="+companyProxy.URL, "PIP_CERT="+f.root+"/gone.pem")
	Contains(t, f.cli(0, "doctor"), "reached directly over HTTPS, and through "+companyProxy.Address()+" over plain HTTP", "PIP_CERT is ignored")
}

// npm installs from a private registry, although the sandbox never has the token and cannot publish.
func TestNPMTokenIsAddedOnTheHost(t *testing.T) {
	f := newFixture(t)
	const token = "npm_dummy0123456789"
	site := f.siteHandler()
	registry, caFile := StartTLS(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+token {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		site(w, r)
	})
	f.sh("cd ..; "+makePackages, registry.URL)
	f.sh(`printf '%s\n' @{team,my_team}:registry=$1/npm/ >.npmrc; echo '{"name":"mine","version":"1.0.0"}' >package.json`, registry.URL)
	f.setenv("PARALLEL_CC_NPM_TOKEN="+token, "NODE_EXTRA_CA_CERTS="+caFile)
	flags := append(hostToolFlags(t), "--npm-registry", registry.URL+"/npm/", "--no-cache", "-e", "npm_config_update_notifier=false")
	f.cli(0, append(append([]string{"sandbox-run"}, flags...), "npm", "install", "tool", "@team/tool", "@my_team/tool")...)
	Contains(t, f.sh("cat package-lock.json"), `"resolved": "`+registry.URL+"/npm/tool-1.0.0.tgz")
	f.sh("rm -r node_modules")
	Equal(t, "from the lock file",
		f.runInSandbox(`npm ci --silent; ls node_modules; ! npm publish --silent 2>/dev/null; `+
			`! env | cat - $NPM_CONFIG_USERCONFIG | grep npm_dummy`, flags...), "@my_team\n@team\ntool")
	Equal(t, "under dash, which drops a scope's variable",
		f.runInSandbox(`/usr/bin/dash -ec 'npm ci --silent; npm view --@team:registry=$npm_config_registry @team/tool version'`, flags...),
		"1.0.0")
	for _, request := range registry.Requests() {
		Equal(t, "the method", request.Method, http.MethodGet)
	}
}

func TestExecsShareTheAllowedHostsOfTheSandbox(t *testing.T) {
	f := newFixture(t)
	listed := StartServer(t, RespondWith("listed"))
	unlisted := StartServer(t, RespondWith("unlisted"))
	f.createKept("--allow-host", listed.Address())
	first := f.startExec("echo ready; sleep 600")
	first.stdout.WaitFor(t, "ready")
	second := f.startExec("wget -qO- " + listed.URL + "; echo ready; until [ -e /tmp/go ]; do sleep 0.1; done; until wget -qO- " +
		listed.URL + "; do sleep 0.1; done")
	second.stdout.WaitFor(t, "listedready")
	first.signal(syscall.SIGKILL)
	f.docker("exec", f.containers()[0], "/bin/touch", "/tmp/go")
	Equal(t, "after the first exec is killed", second.exits(0).stdout.String(), "listedready\nlisted")
	f.startExec("wget -qO- " + unlisted.URL).exits(1)
	Equal(t, "with --allow-host", f.exec("wget -qO- "+unlisted.URL, "--allow-host", unlisted.Address()), "unlisted")
	f.killAndCheck()
}
