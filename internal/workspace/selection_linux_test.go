package workspace

import (
	"strings"
	"testing"

	"parallel-cc/internal/provider"
	. "parallel-cc/internal/test/testrig"
)

// copiedPaths lists everything in the copy, except for the contents of git directories.
func (f *fixture) copiedPaths() string {
	f.Helper()
	const list = `find . -mindepth 1 -printf '%P\n' -name .git -prune | LC_ALL=C sort`
	return words(strings.Fields(f.inSandbox(list)))
}

func TestACopyGetsTheFilesThatTheRulesSelect(t *testing.T) {
	t.Parallel()
	const ignoreOut = "echo 'out*' >.gitignore; "
	for name, c := range map[string]struct {
		script         string
		rules          Rules
		paths, secrets string
	}{
		"ignored files and empty directories": {
			script: initRepo + ignoreOut + "mkdir -p out empty/deep; touch new out/x; commit output",
			paths:  ".git .gitignore a empty empty/deep new output",
		},
		"secrets": {
			script: initRepo + "mkdir sub; touch .env sub/.pgpass vars; commit .env.test",
			rules:  Rules{EnvFiles: []string{"vars"}},
			paths:  ".env.test .git a sub", secrets: ".env sub/.pgpass vars",
		},
		"the target of a linked secret": {
			script: initRepo + "touch local; ln -s local .env",
			paths:  ".git a", secrets: ".env local",
		},
		"shown files": {
			script: initRepo + ignoreOut + "touch .env out1 out2",
			rules:  Rules{Show: []string{".env", "out1"}},
			paths:  ".env .git .gitignore a out1",
		},
		"hidden files": {
			script: initRepo + "touch notes",
			rules:  Rules{Hide: []string{"notes", "a"}},
			paths:  ".git a",
		},
		"the project cannot undo an exclusion": {
			script: initRepo + `touch b c; printf '!b\nc\n' >.e2bignore`,
			rules:  Rules{Exclude: []string{"b"}},
			paths:  ".e2bignore .git a",
		},
		"nested repositories and worktrees": {
			script: initRepo + "git worktree add -q linked; git init -q --template= lib; cd lib; " +
				ignoreOut + "touch b out",
			paths: ".git a lib lib/.gitignore lib/b",
		},
		"no repository": {script: ignoreOut + "touch b out .env", paths: ".gitignore b", secrets: ".env"},
		"no files":      {script: "touch .env", secrets: ".env"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, c.script)
			c.rules.StateDir = f.options.Rules.StateDir
			f.options.Rules = c.rules
			f.startCopy()
			Equal(t, "the copy", f.copiedPaths(), c.paths)
			Equal(t, "the secrets", words(f.provisioner.HiddenSecrets()), c.secrets)
		})
	}
}

func TestACopyHasTheHostsGitStatusAndNoChanges(t *testing.T) {
	f := newFixture(t, initRepo+"commit b; commit large; echo edit >>a; echo staged >>b; git add b; touch new")
	f.options.Rules.Exclude = []string{"large"}
	f.startCopy()
	Equal(t, "the copy", f.copiedPaths(), ".git a b new")
	const status = "git --no-optional-locks status --short; git log --oneline"
	Equal(t, "the status", f.inSandbox(status), f.onHost(status))
	Equal(t, "the warnings", f.collect(), "")
	Equal(t, "whether there are changes", f.pending().HasChanges(), false)
}

func TestAPathUnderAUsersMountIsNeitherCopiedNorCollected(t *testing.T) {
	f := newFixture(t, initRepo+"mkdir data ../shared; echo mine >data/file")
	f.options.Mounts = []provider.Mount{{Source: f.root + "/shared", Target: "/workspace/data"}}
	f.startCopy()
	Equal(t, "the copy", f.copiedPaths(), ".git a")
	f.inSandbox("mkdir data; echo mounted >data/file")
	f.collect()
	Equal(t, "whether there are changes", f.pending().HasChanges(), false)
}
