package e2e

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"

	. "parallel-cc/internal/test/testrig"
)

// httpGet returns "" if nothing answers.
func httpGet(url string) string {
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: Patience}
	response, err := client.Get(url)
	if err != nil {
		return ""
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return strings.TrimSpace(string(body))
}

func TestPorts(t *testing.T) {
	f := newFixtureAs(t, AsOtherUser())
	busy := portOf(ServeTCP(t, Echo))
	Contains(t, f.cli(125, "sandbox-run", "-p", busy+":80", "true"), "port "+busy, "is busy")
	Contains(t, f.cli(125, "sandbox-run", "-p", "0.0.0.0:80:80", "true"), "not a port to forward")
	f.assertNoLeftovers()

	// The command leaves its server running, and the port stays.
	started := f.runDetached("httpd -p 127.0.0.1:"+busy, "--keep", "--publish", busy)
	url := started.Ports[0].URL
	Equal(t, "the URL", url, fmt.Sprint("http://127.0.0.1:", started.Ports[0].HostPort))
	Eventually(t, "the command to end", func() bool { s := f.status(); return s.Status == "COMPLETED" && s.PID == 0 && len(s.Ports) == 1 })
	Equal(t, "the page", httpGet(url+"/a"), "one")
	Equal(t, "where it listens", f.sh("ss -Hltn sport $1 | awk '{print $4}'", fmt.Sprint(started.Ports[0].HostPort)), strings.TrimPrefix(url, "http://"))
	Equal(t, "interfaces", f.exec("ip -o address | grep -vc ' lo ' || true"), "0")

	f.exec(`printf '#!/bin/sh\nwhile read -r line && [ ${#line} -gt 1 ]; do :; done; printf "HTTP/1.1 101 Switching Protocols\\r\\nUpgrade: websocket\\r\\nConnection: Upgrade\\r\\n\\r\\n"; exec cat' >/tmp/ws
		chmod +x /tmp/ws; /bin/busybox nc -ll -p 9000 -e /tmp/ws >/dev/null 2>&1 &`)
	Contains(t, f.cli(1, "sandbox", "port", "box", busy+":9000"), "is busy")
	f.cli(0, "config", "set", "previewUrlTemplate", "ws://{host}:{port}/{name}/{sandboxPort}")
	forwarder := f.start(f.command("parallel-cc", "sandbox", "port", "box", "0:9000"))
	forwarder.stdout.Await(t, "/box/9000\n")
	address := strings.Split(forwarder.stdout.String(), "/")[2]
	conn, err := net.Dial("tcp", address)
	Must(t, err)
	defer conn.Close()
	Must(t, conn.SetDeadline(time.Now().Add(Patience)))
	fmt.Fprint(conn, "GET / HTTP/1.1\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n\r\n")
	frames := bufio.NewReader(conn)
	response, err := http.ReadResponse(frames, nil)
	Must(t, err)
	defer response.Body.Close()
	Equal(t, "the upgrade", response.StatusCode, http.StatusSwitchingProtocols)
	for _, frame := range []string{"\x81\x02hi", "\x82\x03\x00\xff\x01"} {
		fmt.Fprint(conn, frame)
		echo := make([]byte, len(frame))
		_, err = io.ReadFull(frames, echo)
		Must(t, err)
		Equal(t, "a frame", string(echo), frame)
	}
	forwarder.signal(syscall.SIGTERM)
	forwarder.exits(143)

	detached := f.cliReport("sandbox", "port", "--detach", "--json", "box", "0:"+busy)
	Equal(t, "in the background", httpGet(fmt.Sprint("http://127.0.0.1:", detached.Ports[0].HostPort, "/a")), "one")
	Equal(t, "the ports that status shows", len(f.status().Ports), 2)
	f.killAndCheck()
	for _, pid := range []int{started.PID, detached.PID} {
		Eventually(t, "the forwarder to end", func() bool { return f.sh("cat /proc/$1/cmdline 2>/dev/null | wc -c", fmt.Sprint(pid)) == "0" })
	}
}

func TestExecsShareTheSandboxsHosts(t *testing.T) {
	f := newFixture(t)
	listed, unlisted := StartServer(t, Says("listed")), StartServer(t, Says("unlisted"))
	f.createKept("--allow-host", listed.Address())
	first := f.startExec("echo ready; sleep 600")
	first.stdout.Await(t, "ready")
	second := f.startExec("wget -qO- " + listed.URL + "; echo ready; until [ -e /tmp/go ]; do sleep 0.1; done; until wget -qO- " + listed.URL + "; do sleep 0.1; done")
	second.stdout.Await(t, "listedready")
	first.signal(syscall.SIGKILL)
	f.docker("exec", f.containers()[0], "/bin/touch", "/tmp/go")
	Equal(t, "once the first has gone", second.exits(0).stdout.String(), "listedready\nlisted")
	f.startExec("wget -qO- " + unlisted.URL).exits(1)
	Equal(t, "with the flag", f.exec("wget -qO- "+unlisted.URL, "--allow-host", unlisted.Address()), "unlisted")
	f.killAndCheck()
}

func TestCopy(t *testing.T) {
	f := newFixtureAs(t, AsOtherUser())
	f.sh("git config core.hooksPath .githooks; mkdir -p ../src/deep/.git ../src/empty; cd ../src; echo 1 >'deep/a b'; echo S >.env; printf '#!/bin/sh' >run; chmod 755 run; ln -s run link")
	f.createKept()
	cp := func(code int, args ...string) string {
		return f.cli(code, append([]string{"sandbox", "cp"}, args...)...)
	}
	Contains(t, cp(0, "../src", "box:/tmp"), "left out", ".env, deep/.git")
	cp(0, "../src", "box:/tmp/renamed", "--show", ".env")
	cp(0, "../src/deep/.", "box:/tmp/content")
	cp(0, "../src/.env", "box:/tmp/named")
	Equal(t, "inside", f.exec("cd /tmp; find . | sort | tr '\\n' ' '; readlink src/link; stat -c '%u %a' src/run"),
		". ./content ./content/a b ./named ./renamed ./renamed/.env ./renamed/deep ./renamed/deep/a b ./renamed/empty ./renamed/link ./renamed/run "+
			"./src ./src/deep ./src/deep/a b ./src/empty ./src/link ./src/run run\n1234 755")
	Equal(t, "streams", f.sh(`tar -c -C ../src run .env deep/.git | parallel-cc sandbox cp -q - box:/tmp/unpacked/; printf 'a\0b' | parallel-cc sandbox cp - box:/tmp/raw
		parallel-cc sandbox cp box:/tmp/unpacked - | tar -t; parallel-cc sandbox cp box:/tmp/raw - | tar -xO | wc -c`), "unpacked/\nunpacked/run\n3")
	Contains(t, f.sh("echo no-archive | parallel-cc sandbox cp - box:/tmp 2>&1 || true"), "takes a tar archive")

	f.exec("cd /tmp/src; chmod 4755 run; mkdir -p .git/hooks; touch .git/hooks/x; mkdir /tmp/trap /tmp/trap/deep; touch /tmp/trap/deep/f; ln -s " + f.home + " /workspace/planted")
	Contains(t, cp(0, "box:/tmp/src", "../back"), "never comes out", "src/.git")
	cp(0, "box:/tmp/raw", "../back/deep/a b")
	Equal(t, "outside", f.sh("cd ../back; ls -A | xargs; stat -c '%u %a' run; wc -c <'deep/a b'"), "deep empty link run\n1234 755\n3")

	f.sh("mkdir ../linked; ln -s ~ ../linked/deep")
	Contains(t, cp(1, "box:/tmp/trap/.", "../linked"), "nothing was written")
	Contains(t, cp(1, "box:/tmp/raw", "planted/"), "leads out of the checkout")
	Contains(t, cp(1, "planted/.gitconfig", "box:/tmp"), "leads out of the checkout")
	Contains(t, cp(1, "box:/tmp/raw", "../main/.git/hooks/pre-commit"), "git directory")
	Contains(t, cp(1, "box:/tmp/raw", ".githooks/pre-commit"), "runs or obeys")
	Contains(t, cp(1, "box:/tmp/raw", f.home+"/.gitconfig"), "your git obeys it")
	Contains(t, cp(1, "a", "box:/etc/"), "write to /etc", "may write")
	cp(0, "a", "box:~/x")
	f.exec("test -f ~/x; ln -s /tmp/content /tmp/to-content")
	cp(0, "box:/tmp/to-content/.", "../followed")
	Equal(t, "through a link", f.sh("ls ../followed"), "a b")
	Contains(t, cp(1, "box:/tmp/absent", "."), "no such file")
	Contains(t, cp(1, "a", "b"), "ID:PATH")
	Equal(t, "strays", f.sh("ls ~ .githooks 2>/dev/null || true"), f.home+":")
	f.killAndCheck()
}

func TestDownload(t *testing.T) {
	inBothModes(t, func(f *fixture) {
		f.sh("echo '*.o' >.gitignore")
		f.createKept()
		f.exec("echo changed >a; mkdir new; touch new/f built.o")
		j := f.startExec("echo live >live; echo ready; sleep 600")
		j.stdout.Await(f, "ready")
		for range 2 {
			Equal(f, "files", f.cliReport("sandbox-download", "--session-id", "box", "--output", "out", "--json").FilesDownloaded, 3)
		}
		Equal(f, "the result", f.sh("cd out; find . -type f | sort | xargs; cat a live"), "./a ./live ./new/f\nchanged\nlive")
		f.killAndCheck()
		j.exits(143)
	})
}

func TestAContainerOfTheUsersOwn(t *testing.T) {
	f := newFixture(t)
	for _, flags := range [][]string{{"--user", "4321"}, {"--read-only", "--tmpfs", "/tmp:exec"}} {
		name := f.docker(append(append([]string{"run", "--detach", "--network", "none", "--workdir", "/etc", "--env", "OWN=yes"}, flags...), Image, "sleep", "600")...)
		t.Cleanup(func() { f.docker("rm", "--force", name) })
		untouched := func() {
			t.Helper()
			Eventually(t, "the guest to go", func() bool { return f.docker("exec", name, "sh", "-c", "ls -A /tmp; pidof sleep") == "1" })
		}
		j := f.start(f.sandboxCommand("echo $OWN $PWD; ls -d /workspace 2>/dev/null; sleep 600 & exit 3", "--container", name)).exits(3)
		Equal(t, "stdout", j.stdout.String(), "yes /etc\n")
		Contains(t, j.stderr.String(), "hardening", "do not apply")
		untouched()

		f.runInSandbox(defineCommit+"c f-$$-$RANDOM; git status --short", "--container", name, "--workspace", "copy")
		untouched()
		j = f.startUntilReady(defineCommit+"c killed $(cat /proc/uptime | tr -d ' '); echo ready; sleep 600", "--container", name, "--workspace", "copy")
		j.signal(syscall.SIGKILL)
		j.exits(-1)
		Contains(t, f.cli(0, "sandbox", "prune"), "recovered")
		untouched()

		Contains(t, f.cli(125, "sandbox-run", "--container", name, "--user", "ghost", "true"), "no user or group ghost")
		f.runDetached("echo ready; sleep 600", "--container", name)
		f.awaitLog("ready")
		Equal(t, "its state", f.status().State, "running")
		Contains(t, f.cli(1, "sandbox", "hibernate", "--pause", "box"), "never changes")
		f.killAndCheck()
		untouched()
	}
	Equal(t, "the commits", f.sh("git rev-list --count HEAD; git status --short"), "6")
	Contains(t, f.cli(125, "sandbox-run", "--container", "absent", "true"), "has no container absent")
	Contains(t, f.cli(125, "sandbox-run", "--container", "any", "--memory", "1g", "true"), "--memory cannot be applied")
	f.assertRepoIntact()
}
