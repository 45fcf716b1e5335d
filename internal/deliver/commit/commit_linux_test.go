package commit

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"parallel-cc/internal/guest/client"
	. "parallel-cc/internal/test/testrig"
	"parallel-cc/internal/tunnel"
)

// localSandbox is a Sandbox that runs the git on PATH directly, which can be newer than the git in the test image.
type localSandbox struct{ home string }

func (s localSandbox) Execute(ctx context.Context, c client.Command) (tunnel.Exit, error) {
	command := exec.CommandContext(ctx, c.Args[0], c.Args[1:]...)
	command.Dir = c.Dir
	command.Stdin = c.Stdin
	command.Stdout = c.Stdout
	command.Stderr = c.Stderr
	command.Env = slices.Concat(s.env(), c.Env)
	err := command.Run()
	if exit, exited := errors.AsType[*exec.ExitError](err); exited {
		return tunnel.Exit{Code: exit.ExitCode()}, nil
	}
	return tunnel.Exit{}, err
}

func (s localSandbox) env() []string {
	return []string{"PATH=" + os.Getenv("PATH"), "HOME=" + s.home, "GIT_CONFIG_NOSYSTEM=1"}
}

func (localSandbox) Examine(_ context.Context, request tunnel.Examine) (tunnel.Examination, error) {
	files := make([]tunnel.FileSummary, len(request.Paths))
	for i, path := range request.Paths {
		if info, err := os.Lstat(string(path)); err == nil {
			files[i] = tunnel.SummarizeFile(info)
		}
	}
	return tunnel.Examination{Files: files}, nil
}

func (localSandbox) Get(_ context.Context, path string, _ int64) ([]byte, error) {
	return os.ReadFile(path)
}

func (localSandbox) Remove(_ context.Context, dir string, names []string) error {
	return os.RemoveAll(filepath.Join(dir, names[0]))
}

// checkout is a repository that belongs to one test.
type checkout struct {
	*testing.T
	sandbox localSandbox
	dir     string
}

// newCheckout marks the test as parallel, creates a repository, and runs the script setup in it.
func newCheckout(t *testing.T, setup string) checkout {
	t.Helper()
	t.Parallel()
	c := checkout{T: t, sandbox: localSandbox{home: t.TempDir()}, dir: t.TempDir()}
	c.sh("git init -q; git symbolic-ref HEAD refs/heads/main")
	c.sh("git config user.name Dev; git config user.email dev@example.com")
	c.sh(setup)
	return c
}

// sh runs a script that must succeed, and returns its trimmed stdout.
func (c checkout) sh(script string) string {
	c.Helper()
	command := exec.Command("sh", "-ec", script)
	command.Dir = c.dir
	command.Env = c.sandbox.env()
	return Output(c, command)
}

// enter switches the checkout to the branch x.
func (c checkout) enter() *Branch {
	c.Helper()
	isSecret := func(path string) bool { return strings.HasSuffix(path, ".env") }
	branch, err := Enter(c.Context(), c.sandbox, Options{Name: "x", Dir: c.dir, IsSecret: isSecret})
	Must(c, err)
	return branch
}

// run enters the branch, runs a script as the command, and commits the result.
func (c checkout) run(script string) Result {
	c.Helper()
	branch := c.enter()
	c.sh(script)
	result, err := branch.Commit(c.Context(), "ours", func() error { return nil })
	Must(c, err)
	return result
}

func TestOnlyTheRunsPartOfAFileIsCommitted(t *testing.T) {
	t.Parallel()
	const overlap = "overlap"
	for name, c := range map[string]struct{ base, users, runs, want string }{
		"both append":                 {`a\n`, `a\nU\n`, `a\nU\nR\n`, "a\nR"},
		"lines that adjoin":           {`a\nb\n`, `U\nb\n`, `U\nR\n`, "a\nR"},
		"before the user's line":      {`a\nb\n`, `a\nU\nb\n`, `a\nR\nU\nb\n`, "a\nR\nb"},
		"the run undoes the user's":   {`a\nb\nc\n`, `U\nb\nc\n`, `a\nb\nR\n`, "a\nb\nR"},
		"the user deleted a line":     {`a\nb\nc\n`, `b\nc\n`, `b\nR\n`, "a\nb\nR"},
		"the same line":               {`a\n`, `U\n`, `UR\n`, overlap},
		"among the user's lines":      {`a\n`, `a\nU\nV\n`, `a\nU\nR\nV\n`, overlap},
		"where the user deleted":      {`a\nb\nc\n`, `a\nc\n`, `a\nR\nc\n`, overlap},
		"after a line without an end": {`a`, `a\nU\n`, `a\nU\nR\n`, overlap},
		"binary":                      {`\0\na\n`, `\0\na\nU\n`, `\0\na\nU\nR\n`, overlap},
	} {
		t.Run(name, func(t *testing.T) {
			write := func(content string) string { return "printf '" + content + "' >f; " }
			repo := newCheckout(t, write(c.base)+"git add f; git commit -qm base; "+write(c.users))
			got := overlap
			if repo.run(write(c.runs)).LeftOut["f"] != Overlapping {
				got = repo.sh("git show x:f")
			}
			Equal(t, "the commit", got, c.want)
			repo.sh("printf '" + c.runs + "' | cmp - f; git diff --cached --quiet")
		})
	}
}

func TestEveryKindOfChangeIsCommitted(t *testing.T) {
	repo := newCheckout(t, `mkdir dir; for f in dir/f file gone mode untrack.env; do echo $f >$f; done
		git add .; git commit -qm base
		echo mine >>mode; echo mine >intended; git add -N intended; touch filled`)
	repo.run(`rm -r dir file gone; ln -s mode dir; mkdir file; touch file/f ':odd
name' '*'; chmod +x mode; echo run >filled; git rm -q --cached untrack.env`)
	const listChanges = "git show --format= --name-status --no-renames | " +
		"cut -f1,2 --output-delimiter=: | tr '\\n' ' '"
	Equal(t, "the commit", repo.sh(listChanges),
		`A:* A:":odd\nname" A:dir D:dir/f D:file A:file/f A:filled D:gone M:mode D:untrack.env`)
	Equal(t, "the user's changes",
		repo.sh("git show x:mode; git status --short; ls .git | grep -c parallel-cc || true"),
		"mode\n A intended\n M mode\n?? untrack.env\n0")
}

func TestAnIgnoredFileIsCommittedOnlyIfTheRunWroteAndForcedIt(t *testing.T) {
	t.Parallel()
	const setup = `printf 'dist\nlocal\n' >.gitignore; git add .; git commit -qm base
		mkdir dist; echo mine >dist/old; echo mine >local; touch -d 2020-01-01 dist/old local`
	for name, c := range map[string]struct{ script, want string }{
		"committed":         {"echo run >dist/new; git add -f dist/new; git commit -qm own", ".gitignore\ndist/new"},
		"staged":            {"echo run >dist/new; git add -f dist/new", ".gitignore\ndist/new"},
		"with the user's":   {"echo run >dist/new; git add -Af; git commit -qm own", ".gitignore\ndist/new"},
		"no longer ignored": {"rm .gitignore; echo run >>local; echo run >new; git add -A; git commit -qm own", "new"},
	} {
		t.Run(name, func(t *testing.T) {
			repo := newCheckout(t, setup)
			repo.run(c.script)
			Equal(t, "the branch", repo.sh("git ls-tree -r --name-only x"), c.want)
		})
	}
}

func TestAnUnbornBranchGetsOnlyTheRunsFiles(t *testing.T) {
	repo := newCheckout(t, "echo mine >draft; echo mine >.env")
	repo.run("git add -A; git commit -qm swept; echo run >new")
	Equal(t, "the branch", repo.sh("git log --format=%s --name-only x; git status --short"),
		"ours\n\nnew\n?? .env\n?? draft")
}

func TestAFailedRunKeepsOnlyItsOwnCommits(t *testing.T) {
	repo := newCheckout(t, "git commit -q --allow-empty -m base; echo mine >draft; echo mine >.env")
	branch := repo.enter()
	repo.sh("echo run >new; git add -A; git commit -qm own --author 'Agent <agent@example.com>'")
	repo.sh("echo run >half; git add half")
	_, err := branch.Close(t.Context())
	Must(t, err)
	Equal(t, "the branch", repo.sh("git log --format='%s %an' --name-only main..x; git status --short"),
		"own Agent\n\nnew\nA  half\n?? .env\n?? draft")
	Equal(t, "the secret in the reflog", repo.sh("git log -g --format= --name-only HEAD | grep -c env || true"), "0")
}

func TestMergedCommitsAreNotRewritten(t *testing.T) {
	repo := newCheckout(t, `git commit -q --allow-empty -m base; git checkout -qb side
		echo public >test.env; git add .; git commit -qm side
		git checkout -q main; echo mine >draft`)
	repo.run(`git add -A; git commit -q --allow-empty -m swept
		echo run >new; git add new; git commit -qm own; git merge -q --no-edit side`)
	Equal(t, "the branch", repo.sh("git ls-tree --name-only x; git rev-parse x^2"),
		"new\ntest.env\n"+repo.sh("git rev-parse side"))
}

func TestNoHookRuns(t *testing.T) {
	const addHook = `for event in pre-commit prepare-commit-msg post-commit post-checkout post-index-change \
		reference-transaction; do
		git config --add "hook.$name.event" $event; done; git config "hook.$name.command" 'touch ~/marker'; `
	repo := newCheckout(t, "git commit -q --allow-empty -m base; name=early; "+addHook)
	repo.sh("git commit -q --allow-empty -m probe")
	if repo.sh("ls ~; rm -f ~/marker") == "" {
		t.Skip("hooks in the configuration need git 2.54")
	}
	repo.run("echo run >new; name='a=b.C'; " + addHook)
	Equal(t, "the commit and the markers", repo.sh("git log -1 --format=%s x; ls ~"), "ours")
}

func TestAnUnusedBranchIsDeleted(t *testing.T) {
	repo := newCheckout(t, "git commit -q --allow-empty -m base; echo mine >draft")
	result := repo.run("true")
	Equal(t, "the tip", result.Tip, "")
	Equal(t, "the reason", result.LeftOut["draft"], Uncommitted)
	Equal(t, "the branches", repo.sh("git branch"), "* main")
}

func TestRenamedFilesAreRecognisedByContent(t *testing.T) {
	repo := newCheckout(t, "echo public >example; git add .; git commit -qm base; echo mine >draft")
	result := repo.run("mv example test.env; mv draft final")
	Equal(t, "the branch", repo.sh("git ls-tree --name-only x"), "test.env")
	Equal(t, "the reason", result.LeftOut["final"], Overlapping)
}

func TestAGitDirectoryIsLeftOutButNotTheFilesBesideIt(t *testing.T) {
	repo := newCheckout(t, "mkdir src; echo old >src/main.c; git add .; git commit -qm base")
	result := repo.run("cd src; mkdir objects refs; echo x >HEAD; echo x >config; echo new >main.c")
	Equal(t, "left out", strings.Join(result.LeftOut.Paths(Repository), " "), "src/HEAD src/config")
	Equal(t, "the commit", repo.sh("git show --format= --name-only x"), "src/main.c")
}

func TestCommitsThatDoNotDescendFromTheBranchAreReported(t *testing.T) {
	repo := newCheckout(t, "git commit -q --allow-empty -m first; git commit -q --allow-empty -m second")
	result := repo.run("git checkout -qb other HEAD~; git commit -q --allow-empty -m own; echo run >new")
	Equal(t, "the abandoned ref", result.Abandoned, "refs/heads/other")
	Equal(t, "the branch", repo.sh("git log --format=%s x"), "ours\nsecond\nfirst")
}
