package e2e

import (
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"parallel-cc/internal/provider"
	"parallel-cc/internal/session"
	. "parallel-cc/internal/test/testrig"
)

// fixture is one user's machine: a home, a repository main with two commits,
// and its linked worktrees wt and wt2. Commands run in wt.
type fixture struct {
	*testing.T
	root, home, dir string
	host            string
	// user is nil for whoever runs the tests.
	user *syscall.Credential
	env  []string
	// prefix goes before every command, as nsenter does.
	prefix []string
	// copied is set if runs work on a copy.
	copied bool
	// program, if set, runs in place of the program under test.
	program string
}

// programUnderTest returns the build under test. The race detector makes each start many times
// as costly, so if there is also a plain build, three tests in four get that one.
func programUnderTest(t testing.TB) string {
	t.Helper()
	path := os.Getenv("PARALLEL_CC_TEST_PROGRAM")
	Need(t, path != "", "the program that `make test` builds")
	topLevel, _, _ := strings.Cut(t.Name(), "/")
	if plain := os.Getenv("PARALLEL_CC_TEST_PLAIN_PROGRAM"); plain != "" && crc32.ChecksumIEEE([]byte(topLevel))%4 != 0 {
		return plain
	}
	return path
}

func baseEnv(t testing.TB, home string) []string {
	return []string{
		"HOME=" + home, "PATH=" + filepath.Dir(programUnderTest(t)) + ":" + os.Getenv("PATH"), "TERM=xterm", "USER=dev",
		"DOCKER_HOST=" + Host(t), "PARALLEL_CC_DOCKER_IMAGE=" + Image, "GIT_CONFIG_NOSYSTEM=1",
		"GORACE=atexit_sleep_ms=0 halt_on_error=1",
	}
}

const gitConfig = "[user]\n\tname = Host User\n\temail = host@example.com\n[init]\n\tdefaultBranch = main\n[protocol \"file\"]\n\tallow = always\n"

func newFixture(t *testing.T) *fixture { return newFixtureAs(t, nil) }

func newFixtureAs(t *testing.T, user *syscall.Credential) *fixture {
	t.Helper()
	t.Parallel()
	return buildFixture(t, user)
}

func buildFixture(t *testing.T, user *syscall.Credential) *fixture {
	t.Helper()
	root := TempDir(t)
	f := &fixture{T: t, root: root, home: root + "/home", dir: root, host: Host(t), user: user}
	f.env = baseEnv(t, f.home)
	if user != nil {
		NeedRoot(t)
		Must(t, os.Chown(root, int(user.Uid), int(user.Gid)))
	}
	f.sh(`mkdir home; printf %s "$1" >home/.gitconfig; git init -q main; cd main
		echo one >a; git add a; git commit -qm first; mkdir sub; echo two >sub/b; git add sub; git commit -qm second
		git worktree add -q ../wt; git worktree add -q ../wt2`, gitConfig)
	f.dir = root + "/wt"
	return f
}

// variants returns those of a test's variants that are to run: all with FULL=1, and otherwise
// one that the test's name picks. Running them all takes about twice as long.
func variants[T any](t *testing.T, all ...T) []T {
	if os.Getenv("FULL") != "" {
		return all
	}
	// The low bits have chosen the program.
	i := int(crc32.ChecksumIEEE([]byte(t.Name()))>>8) % len(all)
	return all[i : i+1]
}

// forEachUser runs a test as whoever runs the tests, and as another who is not root.
func forEachUser(t *testing.T, test func(*fixture)) {
	t.Parallel()
	users := []*syscall.Credential{nil, AsOtherUser()}
	if os.Getuid() == 0 { // anyone else can run only the first
		users = variants(t, users...)
	}
	for _, user := range users {
		name := "as uid 1234"
		if user == nil {
			name = "as the invoking user"
		}
		t.Run(name, func(t *testing.T) { test(newFixtureAs(t, user)) })
	}
}

func (f *fixture) uid() int {
	if f.user != nil {
		return int(f.user.Uid)
	}
	return os.Getuid()
}

func (f *fixture) setenv(entries ...string) { f.env = append(f.env, entries...) }

// withProgram returns the same machine, with another build of the program.
func (f *fixture) withProgram(path string) *fixture {
	other := *f
	other.program = path
	other.env = append(slices.Clone(f.env), "PATH="+filepath.Dir(path)+":"+os.Getenv("PATH"))
	return &other
}

func (f *fixture) useEngine(engine *Engine) {
	f.host = engine.Host
	f.setenv("DOCKER_HOST=" + engine.Host)
}

func (f *fixture) command(words ...string) *exec.Cmd {
	if words[0] == "parallel-cc" {
		words = append([]string{cmp.Or(f.program, programUnderTest(f))}, words[1:]...)
	}
	words = append(f.prefix[:len(f.prefix):len(f.prefix)], words...)
	command := exec.Command(words[0], words[1:]...)
	command.Dir, command.Env, command.WaitDelay = f.dir, f.env, Patience
	// A session of its own, so that the developer's terminal plays no part.
	command.SysProcAttr = &syscall.SysProcAttr{Credential: f.user, Setsid: true}
	return command
}

// sandboxCommand is `sandbox-run FLAGS -- sh -c SCRIPT`.
func (f *fixture) sandboxCommand(script string, flags ...string) *exec.Cmd {
	words := append([]string{"parallel-cc", "sandbox-run", "--provider", "docker"}, flags...)
	return f.command(append(words, "--", "sh", "-c", script)...)
}

// sh runs a script on the host that must succeed, and returns its trimmed output.
func (f *fixture) sh(script string, args ...string) string {
	f.Helper()
	return Output(f, f.command(append([]string{"bash", "-euc", script, "bash"}, args...)...))
}

// runInSandbox runs a script in a sandbox, where it must succeed.
func (f *fixture) runInSandbox(script string, flags ...string) string {
	f.Helper()
	return Output(f, f.sandboxCommand("set -e; "+script, flags...))
}

// job is a command in progress.
type job struct {
	*exec.Cmd
	t              *testing.T
	stdout, stderr Buffer
	done           chan struct{}
}

func (f *fixture) start(command *exec.Cmd) *job {
	f.Helper()
	j := &job{Cmd: command, t: f.T, done: make(chan struct{})}
	if command.Stdout == nil {
		command.Stdout = &j.stdout
	}
	if command.Stderr == nil {
		command.Stderr = &j.stderr
	}
	Must(f, command.Start())
	go func() {
		defer close(j.done)
		_ = command.Wait()
	}()
	f.Cleanup(func() {
		_ = command.Process.Kill()
		<-j.done
	})
	return j
}

// startUntilReady starts a script in a sandbox, and waits for it to print "ready".
func (f *fixture) startUntilReady(script string, flags ...string) *job {
	f.Helper()
	j := f.start(f.sandboxCommand(script, flags...))
	j.stdout.Await(f, "ready")
	return j
}

func (j *job) signal(sig syscall.Signal) { Must(j.t, j.Process.Signal(sig)) }

func (j *job) hasExited() bool {
	select {
	case <-j.done:
		return true
	default:
		return false
	}
}

// exits waits for the command, and checks its exit code.
func (j *job) exits(code int) *job {
	j.t.Helper()
	select {
	case <-j.done:
	case <-time.After(Patience):
		j.t.Fatalf("%s hangs\nstdout: %s\nstderr: %s", j.Cmd, &j.stdout, &j.stderr)
	}
	if j.ProcessState.ExitCode() != code {
		j.t.Errorf("%s: %s, want %d\nstdout: %s\nstderr: %s", j.Cmd, j.ProcessState, code, &j.stdout, &j.stderr)
	}
	return j
}

// cli runs the program to its end, and returns all that it printed.
func (f *fixture) cli(code int, args ...string) string {
	f.Helper()
	j := f.start(f.command(append([]string{"parallel-cc"}, args...)...)).exits(code)
	return j.stdout.String() + j.stderr.String()
}

func (f *fixture) store() session.Store { return session.Store{Dir: f.home + "/.parallel-cc"} }

func (f *fixture) docker(args ...string) string {
	f.Helper()
	return Docker(f, f.host, args...)
}

func (f *fixture) ownerFilter() string {
	owner, err := f.store().Owner()
	Must(f, err)
	return "--filter=label=parallel-cc.owner=" + owner
}

// containers lists this user's, by id. Flags such as --all go to docker ps.
func (f *fixture) containers(flags ...string) []string {
	f.Helper()
	return strings.Fields(f.docker(append([]string{"ps", "--quiet", f.ownerFilter()}, flags...)...))
}

func (f *fixture) sessions() []provider.ID {
	ids, err := f.store().List()
	Must(f, err)
	return ids
}

// assertNoLeftovers checks that nothing of any run remains.
func (f *fixture) assertNoLeftovers() {
	f.Helper()
	volumes := f.docker("volume", "ls", "--quiet", f.ownerFilter(), "--filter=label=parallel-cc.session")
	if containers, sessions := f.containers("--all"), f.sessions(); len(containers)+len(sessions)+len(volumes) > 0 {
		f.Errorf("left behind: containers %v, sessions %v, volumes %s", containers, sessions, volumes)
	}
}

// buildImage makes an image from the test image, and returns its name.
func (f *fixture) buildImage(instructions string) string {
	f.Helper()
	name := "derived:" + strings.ToLower(filepath.Base(f.root)) + fmt.Sprint(len(instructions))
	build := exec.Command("docker", "--host", f.host, "build", "--quiet", "--network", "none", "--tag", name, "-")
	build.Env = append(os.Environ(), "DOCKER_BUILDKIT=0")
	build.Stdin = strings.NewReader("FROM " + Image + "\n" + instructions)
	Output(f, build)
	return name
}

func isStopped(pid int) bool {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return !errors.Is(err, os.ErrNotExist) && strings.Contains(string(stat), ") T ")
}
