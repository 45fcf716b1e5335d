//go:build linux && (amd64 || arm64)

package native

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"

	"parallel-cc/internal/guest/binary"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/provider/providertest"
	. "parallel-cc/internal/test/testrig"
)

func newProvider(t *testing.T, root string) *Provider {
	_, err := exec.LookPath("bwrap")
	Need(t, err == nil, "bubblewrap")
	applets := TempDir(t) + "/bin"
	Output(t, exec.Command("sh", "-ec", `mkdir "$0"; "$(command -v busybox)" --install -s "$0"`, applets))
	return New(Options{
		Dir: TempDir(t), StateDir: TempDir(t), Root: root, Sockets: func() []string { return nil }, Getenv: Variables("HOME="+TempDir(t), "PATH="+applets+":/usr/bin:/bin"),
		Guests: binary.Store{Source: os.DirFS(Root(t)), Dir: TempDir(t)}, Log: &Buffer{},
	})
}

func TestConformance(t *testing.T) {
	providertest.Run(t, providertest.Target{Provider: newProvider(t, "/"), Spec: func(*testing.T) provider.Spec {
		return provider.Spec{Limits: provider.Limits{Pids: provider.Limit[int64]{Value: 4096}}}
	}})
}

// The kernel here has no AppArmor, and its own settings are the machine's.
func TestWhatBlocksUserNamespacesIsNamed(t *testing.T) {
	for setting, want := range map[string]string{
		"kernel/apparmor_restrict_unprivileged_userns=1": "apparmor_parser -r /etc/apparmor.d/bwrap",
		"kernel/unprivileged_userns_clone=0":             "sysctl kernel.unprivileged_userns_clone=1",
		"kernel/osrelease=4.4.0-19041-Microsoft":         "wsl --set-version",
		"kernel/apparmor_restrict_unprivileged_userns=0": "outside it",
	} {
		root := TempDir(t)
		name, value, _ := strings.Cut(setting, "=")
		Write(t, root+"/proc/sys/"+name, value+"\n")
		for _, complaint := range []string{"bwrap: setting up uid map: Permission denied", "bwrap: loopback: Failed RTM_NEWADDR: Operation not permitted"} {
			err := New(Options{Root: root}).diagnose(complaint)
			Contains(t, err.Error()+hint.Of(err), "user namespaces are blocked", want)
		}
	}
}

func TestASocketInASystemDirectoryIsCovered(t *testing.T) {
	opt := TempDir(t)
	for _, name := range []string{"db/s", "home/s", "asked/s"} {
		Write(t, opt+"/"+name+".pid", "")
		listener, err := net.Listen("unix", opt+"/"+name)
		Must(t, err)
		t.Cleanup(func() { _ = listener.Close() })
	}
	args := []string{readOnly, opt, opt, tmpfs, opt + "/home", writable, opt + "/asked", opt + "/asked"}
	Equal(t, "the covers", strings.Join(coverSockets(args, readText("/proc/net/unix"), "blank", []string{opt}), " "), "--ro-bind blank "+opt+"/db/s")
}

func TestADeadSystemdsSocketDoesNotCount(t *testing.T) {
	socket := TempDir(t) + "/private"
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: socket})
	Must(t, err)
	listener.SetUnlinkOnClose(false)
	Equal(t, "alive", isListening(socket), true)
	Must(t, listener.Close())
	Eventually(t, "it to count as dead", func() bool { return !isListening(socket) })
}

func TestAStoredSandboxOpens(t *testing.T) {
	r, err := dir(Root(t) + "/testdata/formats/native-v1").load()
	Must(t, err)
	Equal(t, "the record", fmt.Sprint(r), "{1 owner true true [--unshare-user --ro-bind /usr /usr] {4294967296 2 4096} [{/sys/fs/cgroup/pids/parallel-cc-7ab75130 pids}] false}")
}
