package workspace

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	. "parallel-cc/internal/test/testrig"
	"parallel-cc/internal/workspace/pathspec"
	"parallel-cc/internal/workspace/risk"
)

// listTree is a script that prints every path but .git, with its type and mode, and then the content of the files.
const listTree = `find . -name .git -prune -o -printf '%p %y %m %l\n' | sort; grep -r --exclude-dir=.git . | sort`

func (f *fixture) pathspecs(arguments ...string) pathspec.List {
	f.Helper()
	paths, err := pathspec.Parse(f.checkout, f.checkout, arguments)
	Must(f, err)
	return paths
}

func (f *fixture) applyPaths(arguments ...string) ApplyResult {
	f.Helper()
	options := f.applyOptions()
	options.Paths = f.pathspecs(arguments...)
	result, err := f.pending().Apply(f.Context(), options)
	Must(f, err)
	return result
}

// newAuditedCopy is newCopy for a run with --audit.
func newAuditedCopy(t *testing.T, script string) *fixture {
	t.Helper()
	f := newFixture(t, initRepo+script)
	f.options.Rules.Audit = true
	f.startCopy()
	return f
}

func TestApplyingPathsInAnyOrderGivesTheSandboxsFiles(t *testing.T) {
	t.Parallel()
	for seed := range uint64(6) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			f := newCopy(t, "mkdir gone mode; commit gone/x; commit gone/y; commit mode/x; commit was-file; commit moved")
			f.inSandbox(`rm -r gone was-file; mkdir -p was-file new/deep empty; echo 1 >was-file/x; chmod 700 mode
				echo 2 >new/deep/x; ln new/deep/x new/y; ln -s a link; mv moved there; echo 3 >>a; chmod 750 new`)
			f.collect()
			paths := strings.Fields("gone/x gone/y mode was-file/x new/deep/x new/y empty link moved there a")
			rand.New(rand.NewPCG(seed, 0)).Shuffle(len(paths), func(i, j int) { paths[i], paths[j] = paths[j], paths[i] })
			for i, name := range paths {
				result := f.applyPaths(name)
				Equal(t, "the files left after "+name, result.Partial.RemainingFiles > 0, i < len(paths)-1)
				Equal(t, "the conflicts of "+name, len(result.Conflicts), 0)
			}
			Equal(t, "the checkout", f.onHost(listTree), f.inSandbox(listTree))
		})
	}
}

func TestExcludedFilesLeaveNoEmptyDirectories(t *testing.T) {
	f := newCopy(t, "")
	f.inSandbox("mkdir -p out/deep; touch out/deep/x.js b")
	f.collect()
	f.applyPaths(":!*.js")
	Equal(t, "the checkout", f.onHost("ls"), "a\nb")
}

func TestCommitsFollowAPartialApplyThatWasKilled(t *testing.T) {
	f := newCopy(t, "")
	f.inSandbox("commit b; commit c")
	f.collect()
	// A kill after the last write leaves the stored lists as they were.
	lists := map[string]string{}
	for _, file := range []string{f.record.storage.changesFile(), f.record.storage.manifestFile()} {
		lists[file] = Read(t, file)
	}
	f.applyPaths("b")
	for file, content := range lists {
		Write(t, file, content)
	}
	Must(t, os.Remove(f.applyOptions().LedgerFile))

	f.switchProcess()
	result := f.applyPaths("b")
	Equal(t, "what remains", *result.Partial, PartialResult{RemainingFiles: 1, RemainingGit: true})
	Equal(t, "the checkout", f.onHost("git status -s; git log --format=%s"), "?? b\na")
	Equal(t, "the pending refs", len(f.apply().PendingRefs), 0)
	Equal(t, "the checkout in the end", f.onHost("git status -s; git log --format=%s"), "c\nb\na")
}

func TestAConflictHoldsBackOnlyAnApplyThatSelectsIt(t *testing.T) {
	f := newCopy(t, "")
	f.inSandbox("echo theirs >a; touch b c")
	f.collect()
	f.onHost("echo mine >a")
	Equal(t, "held with the conflict", f.applyPaths("a", "c").IsHeldByConflicts(), true)
	Equal(t, "held without it", f.applyPaths("b").IsHeldByConflicts(), false)
	Equal(t, "the checkout", f.onHost("ls; cat a"), "a\nb\nmine")
}

func TestEveryPathMustMatchAChange(t *testing.T) {
	f := newCopy(t, "")
	f.inSandbox("touch -d 2001-01-01 a; touch b")
	f.collect()
	for arguments, want := range map[string]string{
		"b a": `matches "a"`, ":!typo": `matches ":!typo"`, ":!b": "exclude every pending change",
	} {
		Contains(t, fmt.Sprint(f.pending().CheckPaths(f.pathspecs(strings.Fields(arguments)...))), want)
	}
}

func TestDiffLeavesOutOnlyWhatTheHostIgnores(t *testing.T) {
	f := newCopy(t, "printf 'build\nsmall\n' >.gitignore; mkdir -p vendor/node_modules; commit vendor/node_modules/x")
	f.inSandbox(`mkdir -p build small hidden web/node_modules/x; echo hidden >>.gitignore; echo new >vendor/node_modules/x
		for i in $(seq 21); do echo $i >build/$i; echo $i >hidden/$i; done
		touch build/.envrc small/x web/node_modules/x/y; commit b`)
	f.collect()
	f.switchProcess()
	diff := func(paths ...string) (string, DiffResult) {
		var names strings.Builder
		options := DiffOptions{Format: []string{"--name-only"}, Paths: f.pathspecs(paths...)}
		result, err := f.pending().Diff(t.Context(), &names, options)
		Must(t, err)
		return names.String(), result
	}
	objects := f.onHost("find .git -type f | sort")
	names, result := diff()
	Contains(t, names, "hidden/21\n", "small/x\n", "vendor/node_modules/x\n")
	Equal(t, "the number of files", strings.Count(names, "\n"), 25)
	Equal(t, "what is left out", fmt.Sprint(result.Omitted), "[{build/ 22} {web/node_modules/ 1}]")
	Equal(t, "the risky files", words(result.Risky[risk.Shell]), "build/.envrc")
	Equal(t, "the commit", result.Git.Commits[0].Subject, "b")
	Equal(t, "the host's git directory", f.onHost("find .git -type f | sort"), objects)

	names, result = diff("web", "typo")
	Equal(t, "the named directory", names, "web/node_modules/x/y\n")
	Equal(t, "the unmatched paths", words(result.Unmatched), "typo")
}

func TestTheInventoryFindsDisguisedChanges(t *testing.T) {
	f := newAuditedCopy(t, `git config core.hooksPath checks; mkdir scripts; commit scripts/setup; ln -s scripts/setup .envrc
		git add .envrc; git commit -qm link; printf '.env\nnode_modules\n' >.gitignore; echo SECRET >.env`)
	f.inSandbox(`cp -p a ../a; echo b >a; touch -r ../a a; echo x >scripts/setup; chmod 777 scripts; echo x >.env
		mkdir -p checks bare/objects bare/refs node_modules/x .idea/node_modules .git/hooks empty
		touch checks/pre-push bare/HEAD .idea/node_modules/x .git/hooks/post-merge node_modules/x/package.json
		ln -s ../../../outside node_modules/x/out; ln -s x node_modules/y; ln -s scripts .vscode; git init -q nested
		git switch -qc side; commit Makefile; git switch -q main
		echo x >package.json; git add package.json; rm package.json`)
	f.collect()
	f.switchProcess()
	inventory, err := f.pending().Inventory(t.Context())
	Must(t, err)
	Must(t, inventory.Git.Err)
	Equal(t, "changed", words(inventory.Changed), ".env a scripts/ scripts/setup")
	Contains(t, words(inventory.Created), "empty/")
	Equal(t, "only in git", words(inventory.OnlyInGit), "Makefile package.json")
	Equal(t, "staged", words(inventory.Git.Staged), "package.json")
	Equal(t, "never applied", words(inventory.GitControl), ".git/hooks/post-merge nested/.git")
	for kind, want := range map[risk.Kind]string{
		risk.Shell: "scripts/setup", risk.Git: "bare/HEAD checks/pre-push", risk.Editor: ".idea/node_modules/x .vscode",
		risk.Build: "Makefile", risk.PackageManager: "package.json", risk.Link: "node_modules/x/out",
		risk.Dependency: "node_modules/x/package.json node_modules/y",
	} {
		Equal(t, string(kind), words(inventory.Risky[kind]), want)
	}
}

func TestACommitWithBillionsOfFilesIsReportedAsUnreadable(t *testing.T) {
	f := newAuditedCopy(t, "")
	f.inSandbox(`entry="100644 blob $(git rev-parse HEAD:a)"
		for level in $(seq 10); do
			entry="040000 tree $(for i in $(seq 10); do printf '%s\t%0200d\n' "$entry" $i; done | git mktree)"
		done
		git branch huge $(git commit-tree -m huge ${entry##* })`)
	f.collect()
	inventory, err := f.pending().Inventory(t.Context())
	Must(t, err)
	Contains(t, fmt.Sprint(inventory.Git.Err), "too many branches or files")
	Equal(t, "the refs and commits", words(inventory.Git.Refs)+" "+inventory.Git.Commits[0].Subject, "refs/heads/huge huge")
}

func TestAnAuditedCopyHasTheInstalledPackagesButNoSecrets(t *testing.T) {
	f := newAuditedCopy(t, `printf 'node_modules\n.env\nbuild\n' >.gitignore; commit .npmrc
		mkdir -p node_modules/x node_modules/old node_modules/.cache build/node_modules
		touch .env id_rsa build/node_modules/y node_modules/.env node_modules/.cache/z node_modules/x/ca.pem node_modules/old/y
		echo 1 >../stored; ln ../stored node_modules/x/index.js`)
	Equal(t, "the copy", words(strings.Fields(f.inSandbox("find . -name .git -prune -o -type f -print | sort"))),
		"./.gitignore ./.npmrc ./a ./node_modules/old/y ./node_modules/x/ca.pem ./node_modules/x/index.js")
	withheld, readable, err := SecretFiles(t.Context(), f.record, nil)
	Must(t, err)
	Equal(t, "withheld", words(withheld), ".env id_rsa")
	Equal(t, "readable", words(readable), ".npmrc")

	f.inSandbox("echo 2 >node_modules/x/index.js; rm -r node_modules/old")
	f.collect()
	Equal(t, "whether anything is pending", f.apply().Pending, false)
	Equal(t, "the packages and the store", f.onHost("ls node_modules; cat node_modules/x/index.js ../stored"), "x\n2\n1")
}
