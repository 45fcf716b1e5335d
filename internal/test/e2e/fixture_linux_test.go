package e2e

import (
	"cmp"
	"hash/crc32"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

// fixture is one user's machine: a home directory, a repository named main with two commits, and that repository's
// linked worktrees wt and wt2. Commands run in wt.
type fixture struct {
	*testing.T
	// root holds all of the fixture's files.
	root string
	home string
	// dir is the working directory of commands.
	dir string
	// host is the DOCKER_HOST of the engine that the helpers inspect.
	host string
	// user owns the files and runs the commands. It is nil for whoever runs the tests.
	user *syscall.Credential
	env  []string
	// prefix is put before every command, to run it through a wrapper such as nsenter.
	prefix []string
	// copied is set by inBothModes when runs use a copied workspace.
	copied bool
	// program, if set, runs in place of the program under test.
	program string
}

// programUnderTest returns the path of the build to run. The race detector makes each start many times slower, so if a
// build without it exists too, three tests in four get the build without it. The test's name decides which.
func programUnderTest(t testing.TB) string {
	t.Helper()
	path := os.Getenv("PARALLEL_CC_TEST_PROGRAM")
	Require(t, path != "", "the program that `make test` builds")
	topLevel, _, _ := strings.Cut(t.Name(), "/")
	plain := os.Getenv("PARALLEL_CC_TEST_PLAIN_PROGRAM")
	if plain != "" && crc32.ChecksumIEEE([]byte(topLevel))%4 != 0 {
		return plain
	}
	return path
}

// baseEnv returns the whole environment of a test's commands. Only PATH is inherited from the developer's environment.
func baseEnv(t testing.TB, home string) []string {
	return []string{
		"HOME=" + home, "PATH=" + filepath.Dir(programUnderTest(t)) + ":" + os.Getenv("PATH"), "TERM=xterm", "USER=dev",
		"DOCKER_HOST=" + EngineHost(t), "PARALLEL_CC_DOCKER_IMAGE=" + Image, "GIT_CONFIG_NOSYSTEM=1",
		"GORACE=atexit_sleep_ms=0 halt_on_error=1",
	}
}

// gitConfig is the user's ~/.gitconfig.
const gitConfig = "[user]\n\tname = Host User\n\temail = host@example.com\n[init]\n" +
	"\tdefaultBranch = main\n[protocol \"file\"]\n\tallow = always\n"

// newFixture marks the test as parallel, and returns a fixture of the user who runs the tests.
func newFixture(t *testing.T) *fixture { return newFixtureAs(t, nil) }

// newFixtureAs is like newFixture, but the files and commands belong to user. A nil user is whoever runs the tests.
func newFixtureAs(t *testing.T, user *syscall.Credential) *fixture {
	t.Helper()
	t.Parallel()
	return buildFixture(t, user)
}

// buildFixture creates the home directory, the repository and the worktrees.
func buildFixture(t *testing.T, user *syscall.Credential) *fixture {
	t.Helper()
	root := TempDir(t)
	f := &fixture{T: t, root: root, home: root + "/home", dir: root, host: EngineHost(t), user: user}
	f.env = baseEnv(t, f.home)
	if user != nil {
		RequireRoot(t)
		Must(t, os.Chown(root, int(user.Uid), int(user.Gid)))
	}
	f.sh(`mkdir home; printf %s "$1" >home/.gitconfig; git init -q main; cd main
		echo one >a; git add a; git commit -qm first; mkdir sub; echo two >sub/b; git add sub; git commit -qm second
		git worktree add -q ../wt; git worktree add -q ../wt2`, gitConfig)
	f.dir = root + "/wt"
	return f
}

// newCopyFixture returns a fixture whose runs use a copied workspace.
func newCopyFixture(t *testing.T) *fixture {
	f := newFixture(t)
	f.cli(0, "config", "set", "sandbox.workspace", "copy")
	return f
}

// uid returns the id of the user that commands run as.
func (f *fixture) uid() int {
	if f.user != nil {
		return int(f.user.Uid)
	}
	return os.Getuid()
}

// setenv sets NAME=VALUE entries for all later commands.
func (f *fixture) setenv(entries ...string) { f.env = append(f.env, entries...) }

// withProgram returns a fixture that shares the files of f, and runs another build of the program.
func (f *fixture) withProgram(path string) *fixture {
	other := *f
	other.program = path
	other.env = append(slices.Clone(f.env), "PATH="+filepath.Dir(path)+":"+os.Getenv("PATH"))
	return &other
}

// useEngine sends later runs and docker commands to engine.
func (f *fixture) useEngine(engine *Engine) {
	f.host = engine.Host
	f.setenv("DOCKER_HOST=" + engine.Host)
}

// useNative selects the native provider. It also resets PATH, whose directories that provider exposes to the sandbox.
func (f *fixture) useNative() *fixture {
	git, err := exec.LookPath("git")
	Must(f, err)
	path := []string{filepath.Dir(programUnderTest(f)), filepath.Dir(git), "/usr/local/go/bin", "/usr/local/bin", "/usr/bin", "/bin"}
	f.setenv("PARALLEL_CC_SANDBOX_PROVIDER=native", "PATH="+strings.Join(path, ":"))
	return f
}

// command returns an unstarted host command that has the fixture's user, directory and environment. If the first word
// is "parallel-cc", the command is the program under test.
func (f *fixture) command(words ...string) *exec.Cmd {
	if words[0] == "parallel-cc" {
		words = append([]string{cmp.Or(f.program, programUnderTest(f))}, words[1:]...)
	}
	words = slices.Concat(f.prefix, words)
	command := exec.Command(words[0], words[1:]...)
	command.Dir = f.dir
	command.Env = f.env
	command.WaitDelay = WaitTimeout
	// A new session detaches the command from the developer's terminal.
	command.SysProcAttr = &syscall.SysProcAttr{Credential: f.user, Setsid: true}
	return command
}

// sh runs a bash script on the host, and returns its trimmed stdout. The script must succeed.
func (f *fixture) sh(script string, args ...string) string {
	f.Helper()
	return Output(f, f.command(append([]string{"bash", "-euc", script, "bash"}, args...)...))
}

// cli runs parallel-cc, checks its exit code, and returns its stdout followed by its stderr.
func (f *fixture) cli(code int, args ...string) string {
	f.Helper()
	j := f.start(f.command(append([]string{"parallel-cc"}, args...)...)).exits(code)
	return j.stdout.String() + j.stderr.String()
}
