// Package gitsync gives a sandbox a private git directory, and brings home what
// was done in it.
//
// The private directory is hostile once a command has run. It is only ever
// read, as data, by this package's own parsers. Git runs in two places: the
// host's repository, for commands that do not look at the work tree, and a
// neutral repository of our own making, which has no filters, hooks or remotes.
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
	"path/filepath"
	"slices"
	"strings"

	"parallel-cc/internal/fsutil"
)

// ErrNoGit means that the host has no git.
var ErrNoGit = errors.New("git is not installed on this machine")

// Git runs git in one repository.
type Git struct {
	program, dir string
	env          []string
	// checkout is where a sandbox may have written.
	checkout string
	// isNeutral means that the configuration is ours alone.
	isNeutral bool
}

// outside returns the directories of PATH that are not in the checkout, as
// node_modules/.bin is under npm. A sandbox could put a program of its own there.
func outside(checkout string) []string {
	return slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(dir string) bool {
		return !filepath.IsAbs(dir) || inCheckout(checkout, dir)
	})
}

func inCheckout(checkout, path string) bool {
	actual, _ := fsutil.Resolve(path)
	_, named := fsutil.Within(checkout, path)
	_, inside := fsutil.Within(checkout, actual)
	return (named || inside) && checkout != filepath.Dir(checkout)
}

func findGit(checkout string) string {
	for _, dir := range outside(checkout) {
		if program, err := exec.LookPath(filepath.Join(dir, "git")); err == nil && !inCheckout(checkout, program) {
			return program
		}
	}
	return ""
}

// hostGit keeps the user's configuration, but not the variables with which a
// hook or an alias that started us would point git at something else.
func hostGit(checkout, gitDir string) Git {
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return strings.HasPrefix(name, "GIT_") && name != "GIT_EXEC_PATH" && !strings.HasPrefix(name, "GIT_CONFIG_")
	})
	g := Git{program: findGit(checkout), dir: gitDir, env: append(env, falseVariable+"=false"), checkout: checkout}
	return g.With("GIT_DIR="+gitDir, "LC_ALL=C", "GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=none", "GIT_NO_REPLACE_OBJECTS=1", "GIT_OPTIONAL_LOCKS=0")
}

// NewNeutral makes an empty neutral repository in dir, for work on a checkout.
func NewNeutral(checkout, dir string) (Git, error) { return newNeutral(checkout, dir, "", nil) }

func newNeutral(checkout, dir, settings string, alternates []string) (Git, error) {
	g := hostGit(checkout, dir)
	g.isNeutral = true
	g.env = slices.DeleteFunc(g.env, func(entry string) bool { return strings.HasPrefix(entry, "GIT_CONFIG_") })
	g = g.With("HOME="+dir, "XDG_CONFIG_HOME="+dir, "GIT_CONFIG_NOSYSTEM=1", "GIT_ATTR_NOSYSTEM=1", "GIT_LITERAL_PATHSPECS=1")
	return g.With(fallbackIdentity()...), errors.Join(
		os.MkdirAll(filepath.Join(dir, "refs"), 0o700),
		os.MkdirAll(filepath.Join(dir, "objects", "pack"), 0o700),
		put(dir, "HEAD", "ref: refs/heads/none\n"),
		put(dir, "config", settings),
		put(dir, "objects/info/alternates", lines(alternates)),
	)
}

func fallbackIdentity() []string {
	return []string{
		"GIT_AUTHOR_NAME=" + defaultName, "GIT_AUTHOR_EMAIL=" + defaultEmail,
		"GIT_COMMITTER_NAME=" + defaultName, "GIT_COMMITTER_EMAIL=" + defaultEmail,
	}
}

// With returns g with further variables.
func (g Git) With(env ...string) Git {
	g.env = slices.Concat(g.env, env)
	return g
}

// In returns g with a work tree.
func (g Git) In(tree string) Git {
	g.dir = tree
	return g.With("GIT_WORK_TREE=" + tree)
}

// Stream runs git with its stdin and stdout connected.
func (g Git) Stream(ctx context.Context, stdin io.Reader, stdout io.Writer, args ...string) error {
	if g.program == "" {
		return ErrNoGit
	}
	options, err := g.safetyOptions(ctx, args[0])
	if err != nil {
		return err
	}
	var stderr bytes.Buffer
	command := exec.CommandContext(ctx, g.program, slices.Concat(options, args)...)
	command.Dir, command.Env, command.Stdin, command.Stdout, command.Stderr = g.dir, g.env, stdin, stdout, &stderr
	detach(command)
	if err := command.Run(); err != nil {
		complaint := bytes.TrimSpace(stderr.Bytes()[:min(stderr.Len(), 1000)])
		return cmp.Or(context.Cause(ctx), error(&gitError{args[0], string(complaint), err}))
	}
	return nil
}

type gitError struct {
	verb, complaint string
	err             error
}

func (e *gitError) Error() string {
	return fmt.Sprintf("git %s: %s", e.verb, cmp.Or(e.complaint, e.err.Error()))
}
func (e *gitError) Unwrap() error { return e.err }

// SaidNo reports whether git exited with 1, which several commands use as an answer.
func SaidNo(err error) bool {
	exit, ok := errors.AsType[*exec.ExitError](err)
	return ok && exit.ExitCode() == 1
}

// Feed runs git with some input, and returns its output without the last newline.
func (g Git) Feed(ctx context.Context, input string, args ...string) (string, error) {
	var output strings.Builder
	var stdin io.Reader
	if input != "" {
		stdin = strings.NewReader(input)
	}
	err := g.Stream(ctx, stdin, &output, args...)
	return strings.TrimSuffix(output.String(), "\n"), err
}

// Run is Feed with no input.
func (g Git) Run(ctx context.Context, args ...string) (string, error) {
	return g.Feed(ctx, "", args...)
}

// SplitNUL splits the output of a -z option.
func SplitNUL(output string) []string {
	return strings.FieldsFunc(output, func(r rune) bool { return r == 0 })
}

// JoinNUL makes the input of a -z option.
func JoinNUL(items []string) string { return terminated(items, "\x00") }

func lines(items []string) string { return terminated(items, "\n") }

func terminated(items []string, end string) string {
	if len(items) == 0 {
		return ""
	}
	return strings.Join(items, end) + end
}

// put writes a file in a directory that is still ours alone.
func put(dir, name, content string) error {
	path := filepath.Join(dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(content), 0o644)
}

// readIn returns a file below dir, or "" if there is none. No link leads it
// out: a repository in the checkout may be one that a sandbox made.
func readIn(dir, name string) string {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return ""
	}
	defer root.Close()
	content, _ := fsutil.ReadRegular(root, name, maxText)
	return string(content)
}

func lineIn(dir, name string) string { return strings.TrimRight(readIn(dir, name), "\r\n") }
