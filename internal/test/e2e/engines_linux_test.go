package e2e

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"io"
	"math/big"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	. "parallel-cc/internal/test/testrig"
)

func TestDockerContextsSelectTheEngine(t *testing.T) {
	f := newFixture(t)
	f.setenv("DOCKER_HOST=")
	f.sh(`docker context create good --docker "host=$1"; docker context create gone --docker "host=unix://$PWD/none.sock"; `+
		`docker context use good`, f.host)
	Equal(t, "through the current context", f.runInSandbox("echo hi"), "hi")

	f.setenv("DOCKER_CONTEXT=gone")
	Contains(t, f.cli(125, "sandbox-run", "true"), `context "gone" points at`, "docker context use")
	Contains(t, f.cli(1, "doctor"), `context "gone" points at`)
	f.setenv("DOCKER_CONTEXT=unknown")
	Contains(t, f.cli(125, "sandbox-run", "true"), `context "unknown" does not exist`)
	f.setenv("DOCKER_SOCKET_PATH=" + strings.TrimPrefix(f.host, "unix://"))
	Equal(t, "through DOCKER_SOCKET_PATH", f.runInSandbox("echo hi"), "hi")
}

// writeCertificate writes ca.pem, cert.pem and key.pem to dir. A single self-signed certificate serves as the CA's, the
// server's and the client's.
func writeCertificate(t *testing.T, dir string) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	Must(t, err)
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1), NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{{127, 0, 0, 1}},
		IsCA: true, BasicConstraintsValid: true,
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	Must(t, err)
	private, err := x509.MarshalECPrivateKey(key)
	Must(t, err)
	for name, block := range map[string]pem.Block{
		"ca":   {Type: "CERTIFICATE", Bytes: certificate},
		"cert": {Type: "CERTIFICATE", Bytes: certificate},
		"key":  {Type: "EC PRIVATE KEY", Bytes: private},
	} {
		Write(t, dir+"/"+name+".pem", string(pem.EncodeToMemory(&block)))
	}
}

// checkBasicRun checks a run's streams and exit code, and that its container is removed after the owner is killed.
func (f *fixture) checkBasicRun() {
	f.Helper()
	Equal(f, "the byte count and the exit code",
		f.sh(`head -c 3000000 /dev/zero | parallel-cc sandbox-run -q sh -c 'cat; touch made; exit 3' | wc -c; `+
			`echo ${PIPESTATUS[1]}; rm made`), "3000000\n3")
	f.assertNoLeftovers()
	Must(f, f.startUntilReady(idleLoop).Process.Kill())
	Eventually(f, "the container to go", func() bool { return len(f.containers("--all")) == 0 })
	f.cli(0, "sandbox", "prune")
}

func TestOverTLS(t *testing.T) {
	f := newFixture(t)
	certs := f.root + "/certs"
	wrongCerts := f.root + "/wrong"
	writeCertificate(t, certs)
	writeCertificate(t, wrongCerts)
	engine := StartDocker(t, "--host", "tcp://127.0.0.1:2376", "--tlsverify",
		"--tlscacert", certs+"/ca.pem", "--tlscert", certs+"/cert.pem", "--tlskey", certs+"/key.pem")
	f.host = engine.Host
	f.prefix = engine.NsenterPrefix("net")

	f.setenv("DOCKER_HOST=tcp://127.0.0.1:2376")
	Contains(t, f.cli(125, "sandbox-run", "true"), "expects TLS")
	f.setenv("DOCKER_TLS_VERIFY=1", "DOCKER_CERT_PATH="+wrongCerts)
	Contains(t, f.cli(125, "sandbox-run", "true"), "TLS connection to the container engine", "DOCKER_CERT_PATH")
	f.setenv("DOCKER_CERT_PATH=" + certs)
	f.checkBasicRun()
	Equal(t, "what doctor cannot know", strings.Count(f.cli(0, "doctor"), "unknown, because the engine runs on another machine"), 3)

	f.setenv("DOCKER_HOST=", "DOCKER_TLS_VERIFY=", "DOCKER_CERT_PATH=")
	f.sh(`docker context create secure --docker "host=tcp://127.0.0.1:2376,ca=$1/ca.pem,cert=$1/cert.pem,key=$1/key.pem"; `+
		`docker context use secure`, certs)
	Equal(t, "through a context", f.runInSandbox("echo hi"), "hi")
}

func TestOverSSH(t *testing.T) {
	f := newFixture(t)
	engine := StartDocker(t)
	f.host = engine.Host
	f.prefix = engine.NsenterPrefix("net")
	// ssh finds the home directory through passwd and not HOME, so a wrapper passes it the fixture's settings.
	f.sh(`cd "$1"; mkdir bin; ssh-keygen -q -N '' -t ed25519 -f key
		printf '#!/bin/sh\nexec %s -F none -i %s/key -o IdentityAgent=none -o BatchMode=yes -o StrictHostKeyChecking=no `+
		`-o UserKnownHostsFile=/dev/null "$@"\n' "$(command -v ssh)" "$1" >bin/ssh
		chmod +x bin/ssh`, f.root)
	f.setenv("PATH="+f.root+"/bin:"+f.sh("echo $PATH"), "DOCKER_HOST=ssh://root@127.0.0.1:2222"+strings.TrimPrefix(engine.Host, "unix://"))
	Contains(t, f.cli(125, "sandbox-run", "true"), "cannot reach the container engine at ssh://", "Connection refused")

	Must(t, os.MkdirAll("/run/sshd", 0o755))
	sshd, err := exec.LookPath("sshd")
	Must(t, err)
	engine.Serve(t, 2222, sshd, "-D", "-f", "/dev/null", "-h", f.root+"/key", "-o", "ListenAddress=127.0.0.1:2222",
		"-o", "AuthorizedKeysFile="+f.root+"/key.pub", "-o", "StrictModes=no", "-o", "PidFile=none", "-o", "SetEnv=HOME="+f.home)
	f.checkBasicRun()
}

func TestPullAndLogin(t *testing.T) {
	f := newFixture(t)
	engine := StartDocker(t)
	f.useEngine(engine)
	f.prefix = engine.NsenterPrefix("net")
	const image, password = "127.0.0.1:5000/team/tools:1", registryPassword
	f.setenv("PARALLEL_CC_DOCKER_IMAGE=" + image)
	Contains(t, f.cli(125, "sandbox-run", "true"), "can reach 127.0.0.1:5000")

	f.serveRegistry(engine)
	Contains(t, f.cli(125, "sandbox-run", "true"), "docker login 127.0.0.1:5000")

	publish := func(from string) { f.sh(`docker tag "$1" "$2"; docker push "$2"; docker rmi "$2"`, from, image) }
	f.sh(`echo "$1" | docker login --username dev --password-stdin 127.0.0.1:5000`, password)
	publish(Image)
	Contains(t, f.cli(125, "sandbox-run", "--pull", "never", "true"), "does not have the image")
	Contains(t, f.cli(0, "doctor"), "will be pulled on first use", "no test sandbox was started")
	Contains(t, f.cli(125, "sandbox-run", "--image", image+"-absent", "true"), "name and tag")
	j := f.start(f.sandboxCommand("echo hi")).exits(0)
	Equal(t, "stdout", j.stdout.String(), "hi\n")
	Equal(t, "stderr", j.stderr.String(), "parallel-cc: pulling "+image+"\n")

	publish(f.buildImage("ENV EDITION=second"))
	f.docker("tag", Image, image)
	Equal(t, "with --pull missing", f.runInSandbox("echo ${EDITION:-first}"), "first")

	// The same credentials must work when a credential helper holds them.
	Write(t, f.home+"/.docker/config.json", `{"credsStore": "test"}`)
	f.sh(`mkdir ../bin; printf '#!/bin/sh\necho %s\n' "'$1'" >../bin/docker-credential-test; chmod +x ../bin/*`,
		`{"Username":"dev","Secret":"`+password+`"}`)
	f.setenv("PATH=" + f.root + "/bin:" + f.sh("echo $PATH"))
	c := f.onTerminal(f.sandboxCommand("echo $EDITION", "--pull", "always", "--verbose"))
	c.expect("Digest: sha256")
	c.expect("second")
	c.exits(0)
	Equal(t, "the password shows", strings.Contains(c.screen.String(), password), false)
	f.assertNoLeftovers()
}

// The real Dockerfile is built here on a base image whose package managers are stubs. `make test-image` builds it with
// the real package managers.
func TestDefaultImageIsBuiltAndNeverPulled(t *testing.T) {
	f := newFixture(t)
	engine := StartDocker(t)
	f.useEngine(engine)
	f.setenv("PARALLEL_CC_DOCKER_IMAGE=", "DOCKER_HOST="+FaultyProxy(t, engine.Host, func(request string) Fault {
		if strings.Contains(request, "/images/create") {
			t.Errorf("a pull: %s", request)
		}
		return FaultNone
	}), "PARALLEL_CC_DOCKER_BASE_IMAGE="+Image)
	Contains(t, f.cli(0, "doctor"), "will be built on first use", "image build")
	Contains(t, f.cli(125, "sandbox-run", "--pull", "never", "true"), "parallel-cc image build")
	Contains(t, f.cli(125, "sandbox-run", "true"), "building the default image", "apt-get: not found")

	baseImage := f.buildImage(`RUN for p in apt-get localedef npm claude; do printf '#!/bin/sh\n' >/bin/$p; chmod +x /bin/$p; done`)
	f.setenv("PARALLEL_CC_DOCKER_BASE_IMAGE=" + baseImage)
	concurrent := []*job{f.start(f.sandboxCommand("echo $DISABLE_AUTOUPDATER")), f.start(f.sandboxCommand("echo $DISABLE_AUTOUPDATER"))}
	builds := 0
	for _, j := range concurrent {
		Equal(t, "stdout", j.exits(0).stdout.String(), "1\n")
		builds += strings.Count(j.stderr.String(), "Step 1/")
	}
	Equal(t, "builds", builds, 1)
	Contains(t, f.cli(125, "sandbox-run", "--pull", "always", "true"), "which is built locally")
	Contains(t, f.cli(0, "image", "build", "--json", "--tag", "mine", "--build-arg", "CLAUDE_CODE_VERSION=1"),
		`"image": "mine"`, `"imageId": "sha256:`)
	Equal(t, "containers", f.docker("ps", "--all", "--quiet"), "")
}

func TestEngineCrashIsNeverSuccess(t *testing.T) {
	f := newFixture(t)
	engine := StartDocker(t)
	f.useEngine(engine)
	j := f.startUntilReady(idleLoop)
	engine.Stop()
	Contains(t, j.exits(125).stderr.String(), "lost contact", "sandbox prune")
}

func TestOnRootlessPodman(t *testing.T) {
	f := newFixtureAs(t, AsOtherUser())
	f.useEngine(StartPodman(t))
	f.sh("chmod 700 .")
	Equal(t, "in the sandbox", f.runInSandbox("touch f ~/f ~/.cache/f; id -u; git log -1 --format=%s"), "1234\nsecond")
	Equal(t, "others' files", f.sh(`find .. ! -uid 1234`), "")
	f.checkBasicRun()
	for _, mode := range []string{"bind", "copy"} {
		f.runInSandbox(defineCommit+"c "+mode, "--workspace", mode)
		Equal(t, "the commit", f.sh("git log -1 --format=%s"), mode)
	}

	report := f.cli(0, "doctor")
	Contains(t, report, "Podman", "yes; the default user in a sandbox is 1234:1234", "ok    canary files")
	// Rootless Podman cannot enforce limits on cgroup v1, or when the controllers are not delegated.
	if strings.Contains(report, "warn  memory limit") {
		Contains(t, f.cli(0, "sandbox-run", "true"), "warning: the container engine cannot enforce the default limits")
		Contains(t, f.cli(125, "sandbox-run", "--memory", "1g", "true"), "cannot enforce the memory limit that you set")
	}
}

func TestUnderGVisor(t *testing.T) {
	f := newFixtureAs(t, AsOtherUser())
	// Debian's runsc mistakes a recent kernel's network namespace for the host's.
	f.sh(`printf '#!/bin/sh\nexec %s --network=none "$@"\n' "$(command -v runsc)" >../runsc; chmod +x ../runsc`)
	f.useEngine(StartDocker(t, "--add-runtime", "runsc="+f.root+"/runsc"))
	Contains(t, f.runInSandbox(defineCommit+"dmesg; c made", "--runtime", "runsc"), "gVisor")
	Equal(t, "the commit", f.sh("git log -1 --format=%s"), "made")
	f.assertRepoIntact()
}

func TestUnderUserRemapping(t *testing.T) {
	f := newFixtureAs(t, AsOtherUser())
	f.useEngine(StartRemappedDocker(t))
	for _, mode := range []string{"bind", "copy"} {
		f.runInSandbox(defineCommit+"c "+mode, "--workspace", mode)
		Equal(t, "the commit", f.sh("git log -1 --format=%s; find .. ! -uid 1234"), mode)
	}
	f.assertRepoIntact()
}

func TestDoctorDistinguishesFailures(t *testing.T) {
	f := newFixtureAs(t, AsOtherUser())
	before := f.sh("find .. | sort")
	Contains(t, f.cli(0, "doctor"), "ok    canary limits", "ok    canary privileges", "ok    canary network", "ok    canary files")
	Equal(t, "files after doctor", f.sh("find .. | sort"), before)

	for key, value := range map[string]string{
		"providers.docker.network": "nosuch",
		"sandbox.mounts":           "/nosuch:/x",
		"sandbox.user":             "nosuch",
	} {
		f.cli(0, "config", "set", key, value)
		Contains(t, f.cli(1, "doctor"), "nosuch")
		Contains(t, f.cli(125, "sandbox-run", "true"), "config.json: "+key+": ")
		f.cli(0, "config", "unset", key)
	}

	f.user.Groups = nil
	Contains(t, f.cli(1, "doctor"), "permission denied", "usermod -aG docker", "or use --provider native")
	Contains(t, f.cli(0, "providers"), "docker      no", "permission denied")

	f.user = nil
	f.setenv("PARALLEL_CC_HOME=" + f.root + "/state-of-root")
	f.setenv("DOCKER_HOST=" + ServeDockerSocket(t, func(conn net.Conn) { _, _ = io.Copy(io.Discard, conn) }))
	Contains(t, f.cli(1, "doctor", "--json"), `"success":false`, "did not respond", "restart it")
}
