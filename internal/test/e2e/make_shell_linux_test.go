package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

// makeShellRules follow the lines that set SHELL. Each line of output starts with where it ran.
const makeShellRules = `
export GREETING = hello there
export API_TOKEN = s3cret-value
export PATH := $(CURDIR)/tools:$(PATH)
PLACE := $(shell echo $$HOME)
all: left right
	@$(MAKE) --no-print-directory inner
left:
	@echo "$(PLACE) $$GREETING [$${API_TOKEN-}] [$${HOST_ONLY-}] $$(tool)"
right:
	@touch built
inner:
	@echo "$(PLACE) level $(MAKELEVEL)"
	@echo "$$HOME $$GREETING"
strict:
	@false | true; echo reached
lines:
	@cd sub
	@echo "$${PWD##*/}" \
	  -n
`

// makeShellFixture puts a link named sandbox-run on the PATH of f, and returns the path of that link.
func makeShellFixture(f *fixture) (link string) {
	link = f.root + "/links/sandbox-run"
	Must(f, os.Mkdir(filepath.Dir(link), 0o755))
	Must(f, os.Symlink(programUnderTest(f), link))
	f.setenv("PATH="+filepath.Dir(link)+":"+f.sh(`echo "$PATH"`), "HOST_ONLY=yes")
	f.sh(`mkdir tools; printf '#!/bin/sh\necho found\n' >tools/tool; chmod +x tools/tool`)
	return link
}

func (f *fixture) makeShellRun(code int, header string, args ...string) (stdout, stderr string) {
	f.Helper()
	f.sh(`printf %s "$1" >Makefile`, header+makeShellRules)
	j := f.start(f.command(append([]string{"make"}, args...)...)).exits(code)
	return j.stdout.String(), j.stderr.String()
}

const makeShellInnerOutput = "/home/sandbox level 1\n/home/sandbox hello there\n"

func TestSandboxRunAsTheShellOfMake(t *testing.T) {
	onEachLocalProvider(t, func(f *fixture) {
		makeShellFixture(f)
		stdout, stderr := f.makeShellRun(0, "SHELL := sandbox-run --timeout 5m", "-j2")
		Equal(f, "the output", stdout, "/home/sandbox hello there [] [] found\n"+makeShellInnerOutput)
		Contains(f, stderr, "API_TOKEN", "--env NAME")
		f.sh("test -e built")
	})
}

func TestShellFlagsOfMake(t *testing.T) {
	f := newFixture(t)
	link := makeShellFixture(f)
	const noShellCall = "PLACE=unused"
	stdout, _ := f.makeShellRun(2, "SHELL := sandbox-run\n.SHELLFLAGS := -eu -o pipefail -c", noShellCall, "strict")
	Equal(t, "the output after a failed pipeline", stdout, "")
	stdout, _ = f.makeShellRun(0, ".POSIX:\nSHELL := sandbox-run -e 'HOST_*'", noShellCall, "left")
	Contains(t, stdout, "[] [yes]")
	const oneShell = ".ONESHELL:\nSHELL := sandbox-run"
	stdout, _ = f.makeShellRun(0, oneShell, noShellCall, "lines")
	Equal(t, "the output of one shell", stdout, "sub -n\n")

	// Make gives a SHELL that is not a Bourne shell the lines as they are.
	f.sh(`printf %s "$1" >Makefile`, oneShell+"\n.SHELLFLAGS := --entrypoint echo -c\nall:\n\t@if x:\n\t  -y\n")
	Equal(t, "the recipe for another language", f.sh("make"), "-c if x:\n  -y")

	// The sandbox has no program at the link's path.
	stdout, _ = f.makeShellRun(0, "SHELL := "+link, "-o", "left", "-o", "right")
	Equal(t, "the output with a path as SHELL", stdout, makeShellInnerOutput)

	// A make that starts in the sandbox reads the same makefile, even if the command does not name it.
	f.sh(`printf %s "$1" >Makefile; echo 'make -s lines' >build.sh`, oneShell+makeShellRules)
	Equal(t, "the output of a make inside", f.sh("sandbox-run sh build.sh"), "sub -n")
}

func TestSandboxExecAsTheShellOfMake(t *testing.T) {
	f := newFixture(t)
	makeShellFixture(f)
	f.createKept()
	stdout, _ := f.makeShellRun(0, "SHELL := parallel-cc sandbox exec box\n.SHELLFLAGS := -ec")
	Equal(t, "the output", stdout, "/home/sandbox hello there [] [] found\n"+makeShellInnerOutput)
	f.sh("rm Makefile")
	Eventually(t, "the commands' files to go", func() bool { return !strings.Contains(f.exec("ls ~/.parallel-cc"), "command") })
}

func TestCompletionInBash(t *testing.T) {
	f := newFixture(t)
	const library = "/usr/share/bash-completion/bash_completion"
	_, err := os.Stat(library)
	Require(t, err == nil, "bash-completion")
	makeShellFixture(f)
	shell := f.interactiveShell()
	shell.press("set -o emacs; . " + library + "; . <(parallel-cc completion bash); echo loaded-$?\n")
	shell.expect("loaded-0")
	shell.press("sandbox-run --allow-h\t")
	shell.expect("--allow-host")
	shell.press("@npm --image parallel-cc-test:lat\t")
	shell.expect("est ")
	shell.press("sha256s\t")
	shell.expect("um ")
}

func TestExportsOfMakeDoNotRevealAHiddenEnvFile(t *testing.T) {
	f := newFixture(t)
	makeShellFixture(f)
	f.useMockModel(RespondWith("unused"))
	f.sh(`echo SALT=9f86d081884c7d65 >.env; printf %s "$1" >Makefile`,
		"include .env\nexport\nall:\n\t@sandbox-run $(FLAGS) -c 'echo \"[$$SALT]\"'\n")
	for _, flags := range []string{"--audit", "--agent claude"} {
		j := f.start(f.command("make", "FLAGS=--pull never --image "+Image+" "+flags)).exits(0)
		Contains(t, j.stdout.String(), "[]")
		Contains(t, j.stderr.String(), "SALT", "--env NAME")
	}
}

func TestAnAuditDoesNotReportTheFilesThatMakeIsGiven(t *testing.T) {
	f := newFixture(t)
	f.sh(`printf %s "$1" >Makefile`, "SHELL := sandbox-run\nall:\n\t@touch ~/planted\n")
	report := f.cli(0, "sandbox-run", "--audit", "make")
	Contains(t, report, "planted")
	Equal(t, "the report names a file of parallel-cc", strings.Contains(report, ".parallel-cc/"), false)
}
