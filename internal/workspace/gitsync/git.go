package gitsync

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
)

// ErrNoGit means that the host has no git.
var ErrNoGit = errors.New("git is not installed on the host")

// maxStderr limits how much of git's error output goes into an error.
const maxStderr = 1000

// Git runs git commands in one repository, with hooks disabled. Its methods return modified copies.
type Git struct {
	// program is the path of git, or "" if it was not found.
	program string
	// dir is the working directory: the work tree if there is one, or else the git directory.
	dir string
	env []string
	// checkout is the directory in which a sandbox may have written, and from which no program may run.
	checkout string
	// isNeutral means that git reads only configuration that this package wrote.
	isNeutral bool
}

// newHostGit returns a Git with the user's configuration, which contacts no remote. It drops the variables that a git
// hook or alias may have set before it started this program, because they would point git at another repository.
func newHostGit(checkout, gitDir string) Git {
	git := Git{program: findGit(checkout), dir: gitDir, env: os.Environ(), checkout: checkout}
	git = git.withoutEnv(func(name string) bool {
		return strings.HasPrefix(name, "GIT_") && name != "GIT_EXEC_PATH" && !strings.HasPrefix(name, "GIT_CONFIG_")
	})
	return git.WithEnv(
		falseVariable+"=false",
		"GIT_DIR="+gitDir,
		"LC_ALL=C",
		"GIT_NO_LAZY_FETCH=1",
		"GIT_ALLOW_PROTOCOL=none",
		"GIT_NO_REPLACE_OBJECTS=1",
		"GIT_OPTIONAL_LOCKS=0",
	)
}

// WithEnv adds environment entries of the form NAME=VALUE.
func (g Git) WithEnv(entries ...string) Git {
	g.env = slices.Concat(g.env, entries)
	return g
}

// withoutEnv removes the environment variables whose names match.
func (g Git) withoutEnv(matches func(name string) bool) Git {
	g.env = slices.DeleteFunc(slices.Clone(g.env), func(entry string) bool { return matches(variableName(entry)) })
	return g
}

// withInheritedEnv adds this process's environment variables whose names match.
func (g Git) withInheritedEnv(matches func(name string) bool) Git {
	inherited := slices.DeleteFunc(os.Environ(), func(entry string) bool { return !matches(variableName(entry)) })
	return g.WithEnv(inherited...)
}

func variableName(entry string) string {
	name, _, _ := strings.Cut(entry, "=")
	return name
}

// WithWorkTree returns a Git that has the given work tree, and runs in it.
func (g Git) WithWorkTree(workTree string) Git {
	g.dir = workTree
	return g.WithEnv("GIT_WORK_TREE=" + workTree)
}

// Run runs git and returns its output without the final newline.
func (g Git) Run(ctx context.Context, args ...string) (string, error) {
	return g.RunWithInput(ctx, "", args...)
}

// RunWithInput runs git with the given input, and returns its output without the final newline.
func (g Git) RunWithInput(ctx context.Context, input string, args ...string) (string, error) {
	var stdin io.Reader
	if input != "" {
		stdin = strings.NewReader(input)
	}
	var output strings.Builder
	err := g.Stream(ctx, stdin, &output, args...)
	return strings.TrimSuffix(output.String(), "\n"), err
}

// Stream runs git with the given stdin and stdout, either of which may be nil. The first argument is the subcommand.
func (g Git) Stream(ctx context.Context, stdin io.Reader, stdout io.Writer, args ...string) error {
	if g.program == "" {
		return ErrNoGit
	}
	subcommand := args[0]
	options, err := g.safetyOptions(ctx, subcommand)
	if err != nil {
		return err
	}

	var stderr bytes.Buffer
	command := exec.CommandContext(ctx, g.program, slices.Concat(options, args)...)
	command.Dir = g.dir
	command.Env = g.env
	command.Stdin = stdin
	command.Stdout = stdout
	command.Stderr = &stderr
	detachFromTerminal(command)
	err = command.Run()
	if err == nil {
		return nil
	}
	if cause := context.Cause(ctx); cause != nil {
		return cause
	}
	stderr.Truncate(min(stderr.Len(), maxStderr))
	return &gitError{subcommand: subcommand, stderr: strings.TrimSpace(stderr.String()), err: err}
}

// gitError is the failure of a git command.
type gitError struct {
	subcommand, stderr string
	err                error
}

func (e *gitError) Error() string {
	return fmt.Sprintf("git %s: %s", e.subcommand, cmp.Or(e.stderr, e.err.Error()))
}

func (e *gitError) Unwrap() error { return e.err }

// IsExitStatus1 reports whether git exited with status 1, which several commands use for a negative answer and not for
// a failure.
func IsExitStatus1(err error) bool {
	exit, ok := errors.AsType[*exec.ExitError](err)
	return ok && exit.ExitCode() == 1
}
