package commit

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/inherit"
	"parallel-cc/internal/tunnel"
	"parallel-cc/internal/workspace/gitsync"
)

// The limits of one git command.
const (
	maxGitStdout = 256 << 20
	maxGitStderr = 64 << 20
	gitTimeout   = 10 * time.Minute
)

// ErrNoGit means that git is not installed in the sandbox.
var ErrNoGit = errors.New("git is not installed in the sandbox")

// errAnswerIsNo means that git exited with 1 and printed no error, which is how several commands answer "no".
var errAnswerIsNo = errors.New("git exited with status 1")

// Sandbox is the part of the guest's client that this package uses.
type Sandbox interface {
	Execute(ctx context.Context, command client.Command) (tunnel.Exit, error)
	Examine(ctx context.Context, request tunnel.Examine) (tunnel.Examination, error)
	Get(ctx context.Context, path string, limit int64) ([]byte, error)
	Remove(ctx context.Context, dir string, names []string) error
}

// git runs the sandbox's git at the root of the checkout.
type git struct {
	sandbox Sandbox
	dir     string
	umask   int
	// filterOverrides are the -c options that disable the host's filters.
	filterOverrides []string
	env             []string
}

// withEnv returns a copy of g that has additional environment variables.
func (g git) withEnv(env ...string) git {
	g.env = slices.Concat(g.env, env)
	return g
}

// withoutConfiguredHooks returns a copy of g that disables the hooks that git's configuration defines. They have to be
// disabled one by one, because core.hooksPath does not affect them and git has no switch for all of them.
func (g git) withoutConfiguredHooks(ctx context.Context) (git, error) {
	output, err := g.query(ctx, "config", "-z", "--name-only", "--get-regexp", `^hook\..*\.event$`)
	if err != nil || output == "" {
		return g, err
	}
	// The settings are passed as variables, because -c cannot express a name that contains "=".
	keys := gitsync.SplitNUL(output)
	env := []string{fmt.Sprint("GIT_CONFIG_COUNT=", len(keys))}
	for i, key := range keys {
		env = append(env,
			fmt.Sprintf("GIT_CONFIG_KEY_%d=%s.enabled", i, strings.TrimSuffix(key, ".event")),
			fmt.Sprintf("GIT_CONFIG_VALUE_%d=false", i))
	}
	return g.withEnv(env...), nil
}

// withoutFilters returns a copy of g that reads files unfiltered. Otherwise git would fail, because the programs of
// the host's filters are not in the sandbox.
func (g git) withoutFilters(names []string) git {
	g.filterOverrides = nil
	for _, name := range names {
		section := "filter." + name
		g.filterOverrides = append(g.filterOverrides,
			"-c", section+".clean=", "-c", section+".process=", "-c", section+".required=false")
	}
	return g
}

// withConfiguredFilters undoes withoutFilters.
func (g git) withConfiguredFilters() git {
	g.filterOverrides = nil
	return g
}

// rawOutput runs git with the given stdin, and returns exactly what it printed.
func (g git) rawOutput(ctx context.Context, input string, args ...string) (string, error) {
	// The sandbox may have core.checkStat=minimal, with which a commit could miss a change.
	program := []string{
		"git", "-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=", "-c", "core.checkStat=default",
	}
	env := []string{"GIT_OPTIONAL_LOCKS=0", "GIT_NO_REPLACE_OBJECTS=1", "GIT_LITERAL_PATHSPECS=1"}
	env = append(env, "TZ="+inherit.FixedZone(time.Now())) // A commit records its author's offset from UTC.
	var stdout, stderr strings.Builder
	exit, err := g.sandbox.Execute(ctx, client.Command{
		Args:    slices.Concat(program, g.filterOverrides, args),
		Env:     slices.Concat(env, g.env),
		Dir:     g.dir,
		Umask:   g.umask,
		Timeout: gitTimeout,
		Stdin:   strings.NewReader(input),
		Stdout:  client.LimitWriter(&stdout, maxGitStdout),
		Stderr:  client.LimitWriter(&stderr, maxGitStderr),
	})
	failure, isFailure := errors.AsType[*tunnel.Failure](err)
	switch {
	case isFailure && failure.Reason == tunnel.NotFound:
		return "", ErrNoGit
	case err != nil:
		return "", err
	case exit.Code == 1 && stderr.Len() == 0:
		return "", errAnswerIsNo
	case exit.Code != 0:
		return "", fmt.Errorf("git %s: %.1000s", args[0], strings.TrimSpace(stderr.String()))
	}
	return stdout.String(), nil
}

// runWithInput runs git with the given stdin, and returns its output without the final newline.
func (g git) runWithInput(ctx context.Context, input string, args ...string) (string, error) {
	output, err := g.rawOutput(ctx, input, args...)
	return strings.TrimSuffix(output, "\n"), err
}

// run runs git, and returns its output without the final newline.
func (g git) run(ctx context.Context, args ...string) (string, error) {
	return g.runWithInput(ctx, "", args...)
}

// query runs a git command that exits with 1 when it finds nothing, and returns "" in that case.
func (g git) query(ctx context.Context, args ...string) (string, error) {
	output, err := g.run(ctx, args...)
	if errors.Is(err, errAnswerIsNo) {
		return "", nil
	}
	return output, err
}

// list runs a git command that prints NUL-terminated fields, and returns the fields.
func (g git) list(ctx context.Context, args ...string) ([]string, error) {
	output, err := g.rawOutput(ctx, "", args...)
	return gitsync.SplitNUL(output), err
}

// resolve returns the object id of a revision, or "" if the revision does not exist.
func (g git) resolve(ctx context.Context, revision string) (string, error) {
	return g.query(ctx, "rev-parse", "--quiet", "--verify", revision)
}

// revisionLines formats object ids as the input of a --stdin option. The prefix "^" excludes them.
func revisionLines(prefix string, oids []string) string {
	var input strings.Builder
	for _, oid := range oids {
		input.WriteString(prefix + oid + "\n")
	}
	return input.String()
}
