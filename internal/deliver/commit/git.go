// Package commit puts a run's changes on a branch, and keeps the user's own
// uncommitted changes and secrets off it.
//
// All of it is done by the git inside the sandbox, and reaches the host like any
// other work. Staging on the host would run the user's filters on the sandbox's
// terms, and could read hidden files.
package commit

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/tunnel"
	"parallel-cc/internal/workspace/gitsync"
)

// ErrNoGit means that the sandbox has no git.
var ErrNoGit = errors.New("the sandbox has no git")

// errSaidNo is for git's exit code 1, which several commands use as an answer.
var errSaidNo = errors.New("no")

// Sandbox is what this package needs of one.
type Sandbox interface {
	Execute(ctx context.Context, command client.Command) (tunnel.Exit, error)
	Examine(ctx context.Context, request tunnel.Examine) (tunnel.Examination, error)
	Get(ctx context.Context, path string, limit int64) ([]byte, error)
	Remove(ctx context.Context, dir string, names []string) error
}

// git runs the sandbox's git at the top of the checkout.
type git struct {
	box   Sandbox
	dir   string
	umask int
	// options go before the subcommand.
	options, env []string
}

func (g git) withEnv(env ...string) git {
	g.env = slices.Concat(g.env, env)
	return g
}

// withoutHooks also disables the hooks that the configuration defines, which
// core.hooksPath does not affect. Git has no switch for all of them.
func (g git) withoutHooks(ctx context.Context) (git, error) {
	keys, err := g.ask(ctx, "config", "-z", "--name-only", "--get-regexp", `^hook\..*\.event$`)
	if err != nil || keys == "" {
		return g, err
	}
	// Variables, because -c cannot express a name that has "=" in it.
	names := gitsync.SplitNUL(keys)
	env := []string{fmt.Sprint("GIT_CONFIG_COUNT=", len(names))}
	for i, key := range names {
		env = append(env,
			fmt.Sprintf("GIT_CONFIG_KEY_%d=%s.enabled", i, strings.TrimSuffix(key, ".event")),
			fmt.Sprintf("GIT_CONFIG_VALUE_%d=false", i))
	}
	return g.withEnv(env...), nil
}

// withoutFilters takes files as they are, in place of failing for want of the host's filters.
func (g git) withoutFilters(names []string) git {
	for _, name := range names {
		prefix := "filter." + name
		g.options = slices.Concat(g.options, []string{"-c", prefix + ".clean=", "-c", prefix + ".process=", "-c", prefix + ".required=false"})
	}
	return g
}

// output returns exactly what git printed.
func (g git) output(ctx context.Context, input string, args ...string) (string, error) {
	const maxOutput, maxStderr, timeout = 256 << 20, 64 << 20, 10 * time.Minute
	var stdout, stderr strings.Builder
	exit, err := g.box.Execute(ctx, client.Command{
		Args: slices.Concat([]string{"git", "-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor="}, g.options, args),
		Env:  slices.Concat([]string{"GIT_OPTIONAL_LOCKS=0", "GIT_NO_REPLACE_OBJECTS=1", "GIT_LITERAL_PATHSPECS=1"}, g.env),
		Dir:  g.dir, Umask: g.umask, Timeout: timeout, Stdin: strings.NewReader(input),
		Stdout: client.LimitWriter(&stdout, maxOutput), Stderr: client.LimitWriter(&stderr, maxStderr),
	})
	failure, failed := errors.AsType[*tunnel.Failure](err)
	switch {
	case failed && failure.Reason == tunnel.NotFound:
		return "", ErrNoGit
	case err != nil:
		return "", err
	case exit.Code == 1 && stderr.Len() == 0:
		return "", errSaidNo
	case exit.Code != 0:
		return "", fmt.Errorf("git %s: %.1000s", args[0], strings.TrimSpace(stderr.String()))
	}
	return stdout.String(), nil
}

// feed returns git's output without the last newline.
func (g git) feed(ctx context.Context, input string, args ...string) (string, error) {
	output, err := g.output(ctx, input, args...)
	return strings.TrimSuffix(output, "\n"), err
}

func (g git) run(ctx context.Context, args ...string) (string, error) {
	return g.feed(ctx, "", args...)
}

// ask is run for a command that exits with 1 when it finds nothing.
func (g git) ask(ctx context.Context, args ...string) (string, error) {
	output, err := g.run(ctx, args...)
	if errors.Is(err, errSaidNo) {
		return "", nil
	}
	return output, err
}

// list is run for a command that prints paths with -z.
func (g git) list(ctx context.Context, args ...string) ([]string, error) {
	output, err := g.output(ctx, "", args...)
	return gitsync.SplitNUL(output), err
}

// resolve returns "" for a revision that does not exist.
func (g git) resolve(ctx context.Context, revision string) (string, error) {
	return g.ask(ctx, "rev-parse", "--quiet", "--verify", revision)
}

// head is where HEAD is. An unborn branch has no commit, and a detached HEAD no ref.
type head struct{ ref, commit string }

func (g git) head(ctx context.Context) (head, error) {
	commit, err := g.resolve(ctx, "HEAD")
	if err != nil {
		return head{}, err
	}
	ref, err := g.ask(ctx, "symbolic-ref", "--quiet", "HEAD")
	return head{ref: ref, commit: commit}, err
}
