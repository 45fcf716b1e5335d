//go:build linux && (amd64 || arm64)

package native

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"parallel-cc/internal/guest/binary"
	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/hostenv"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/provider/providertest"
	. "parallel-cc/internal/test/testrig"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// newOptions returns the options of a provider whose PATH has the given directories, and then busybox's programs.
func newOptions(t *testing.T, pathDirs ...string) Options {
	_, err := exec.LookPath("bwrap")
	Require(t, err == nil, "bubblewrap")
	applets := TempDir(t) + "/bin"
	Output(t, exec.Command("sh", "-ec", `mkdir "$0"; "$(command -v busybox)" --install -s "$0"`, applets))
	searchPath := strings.Join(append(pathDirs, applets, "/usr/bin", "/bin"), ":")
	return Options{
		Dir:      TempDir(t),
		StateDir: TempDir(t),
		Root:     "/",
		Sockets:  func() []string { return nil },
		Env:      hostenv.New([]string{"HOME=" + TempDir(t), "PATH=" + searchPath}),
		Guests:   binary.Store{Source: os.DirFS(ModuleRoot(t)), Dir: TempDir(t)},
		Log:      &Buffer{},
	}
}

func writeProgram(t *testing.T, file, script string) {
	Write(t, file, "#!/bin/sh\n"+script+"\n")
	Must(t, os.Chmod(file, 0o755))
}

func TestConformance(t *testing.T) {
	t.Parallel()
	spec := provider.Spec{Limits: provider.Limits{Pids: provider.Limit[int64]{Value: 4096}}}
	providertest.Run(t, providertest.Target{
		Provider: New(newOptions(t)),
		Spec:     func(*testing.T) provider.Spec { return spec },
	})
}

func TestHostPathsUnderVarTmpWorkInTheSandbox(t *testing.T) {
	t.Parallel()
	root, err := os.MkdirTemp("/var/tmp", "pcc")
	Require(t, err == nil, "a writable /var/tmp")
	t.Cleanup(func() { Must(t, os.RemoveAll(root)) })
	Write(t, root+"/checkout/file", "checkout\n")
	Write(t, root+"/data/file", "mount\n")
	writeProgram(t, root+"/tool/bin/tool", "echo tool")
	Write(t, root+"/unrelated", "")

	options := newOptions(t, root+"/tool/bin")
	options.Checkout = root + "/checkout"
	p := New(options)
	spec := provider.Spec{ID: provider.NewID(), Mounts: []provider.Mount{
		{Source: options.Checkout, Target: provider.WorkspaceDir, Writable: true},
		{Source: root + "/data", Target: root + "/data"},
	}}
	spec.HostPaths = []provider.HostPath{{Path: options.Checkout, Source: options.Checkout, Target: provider.WorkspaceDir}}
	t.Cleanup(func() { Must(t, p.Destroy(context.Background(), spec.ID)) })
	_, err = p.Create(t.Context(), spec)
	Must(t, err)
	box, err := client.Connect(t.Context(), p, spec.ID)
	Must(t, err)
	defer box.Close()

	var output Buffer
	script := `tool; cat "$0/checkout/file" "$0/data/file"; touch /var/tmp/new && ls "$0" | xargs`
	_, err = box.Execute(t.Context(), client.Command{Args: []string{"sh", "-c", script, root}, Stdout: &output})
	Must(t, err)
	Equal(t, "the output", output.String(), "tool\ncheckout\nmount\ncheckout data tool\n")
}

// On some systems /opt is a link to a directory that the sandbox does not otherwise see.
func TestAToolchainBelowALinkIsMountedWhereTheLinkLeads(t *testing.T) {
	t.Parallel()
	root := TempDir(t)
	writeProgram(t, root+"/data/opt/tool/bin/tool", "")
	writeProgram(t, root+"/data/opt/linked", "")
	Must(t, os.Symlink("data/opt", root+"/opt"))
	Must(t, os.Symlink(root+"/opt/linked", root+"/data/opt/tool/bin/linked"))

	v := &view{layers: []layer{{option: symlink, source: "data/opt", target: root + "/opt"}}}
	p := New(Options{Env: hostenv.New([]string{"HOME=" + TempDir(t), "PATH=" + root + "/opt/tool/bin"})})
	env := p.addToolchains(v, provider.Spec{})
	Equal(t, "PATH", env["PATH"], root+"/opt/tool/bin")
	Equal(t, "the arguments", strings.ReplaceAll(strings.Join(v.args(), " "), root, ""),
		"--symlink data/opt /opt --ro-bind /data/opt/linked /data/opt/linked "+
			"--ro-bind /data/opt/tool/bin /data/opt/tool/bin")
}

// The settings are files in a temporary directory, because a test must not change the real kernel's.
func TestWhatBlocksUserNamespacesIsNamed(t *testing.T) {
	t.Parallel()
	for setting, want := range map[string]string{
		"kernel/apparmor_restrict_unprivileged_userns=1": "apparmor_parser -r /etc/apparmor.d/bwrap",
		"kernel/unprivileged_userns_clone=0":             "sysctl kernel.unprivileged_userns_clone=1",
		"kernel/osrelease=4.4.0-19041-Microsoft":         "wsl --set-version",
		"kernel/apparmor_restrict_unprivileged_userns=0": "outside it",
	} {
		root := TempDir(t)
		name, value, _ := strings.Cut(setting, "=")
		Write(t, root+"/proc/sys/"+name, value+"\n")
		for _, stderr := range []string{
			"bwrap: setting up uid map: Permission denied",
			"bwrap: loopback: Failed RTM_NEWADDR: Operation not permitted",
		} {
			err := New(Options{Root: root}).diagnose(stderr)
			Contains(t, err.Error()+hint.Of(err), "user namespaces are blocked", want)
		}
	}
}

func TestASocketInASystemDirectoryIsHidden(t *testing.T) {
	t.Parallel()
	opt := TempDir(t)
	for _, name := range []string{"db/s", "home/s", "asked/s"} {
		socket := filepath.Join(opt, name)
		Must(t, os.Mkdir(filepath.Dir(socket), 0o755))
		listener, err := net.Listen("unix", socket)
		Must(t, err)
		t.Cleanup(func() { _ = listener.Close() })
	}
	args := []string{readOnly, opt, opt, tmpfs, opt + "/home", writable, opt + "/asked", opt + "/asked"}
	added := hideSocketsArgs(args, readText("/proc/net/unix"), "blank", []string{opt})
	Equal(t, "the added arguments", strings.Join(added, " "), "--ro-bind blank "+opt+"/db/s")
}

func TestTheSocketOfADeadSystemdDoesNotCount(t *testing.T) {
	t.Parallel()
	socket := TempDir(t) + "/private"
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: socket})
	Must(t, err)
	listener.SetUnlinkOnClose(false)
	Equal(t, "alive", isListening(socket), true)
	Must(t, listener.Close())
	Eventually(t, "it to count as dead", func() bool { return !isListening(socket) })
}

func TestAStoredSandboxOpens(t *testing.T) {
	t.Parallel()
	r, err := sandboxDir(ModuleRoot(t) + "/testdata/formats/native-v1").loadRecord()
	Must(t, err)
	Equal(t, "the record", fmt.Sprint(r), "{1 owner true true [--unshare-user --ro-bind /usr /usr] "+
		"{4294967296 2 4096} [{/sys/fs/cgroup/pids/parallel-cc-7ab75130 pids}] false  <nil>}")
}

func TestCgroupV2Settings(t *testing.T) {
	t.Parallel()
	Equal(t, "no limits", len(v2Settings(limits{})), 0)
	Equal(t, "every limit", fmt.Sprint(v2Settings(limits{Memory: 1 << 20, CPUs: 0.5, Pids: 10})),
		"[{memory.max 1048576 false} {memory.swap.max 0 true} {cpu.max 50000 100000 false} {pids.max 10 false}]")
}
