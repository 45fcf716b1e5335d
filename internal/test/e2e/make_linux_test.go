package e2e

import (
	"os/exec"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

// outerMakefile runs on the host, and passes each target to a sandbox through $(RUN).
const outerMakefile = `
build meet show:
	@$(RUN) $(MAKE) --no-print-directory -C sub $@
script:
	@$(RUN) sh -c 'echo "$$V"'
`

// innerMakefile runs in the sandbox. The two prerequisites of meet wait for each other, so that target ends only if
// they run in parallel.
const innerMakefile = `
V = default
build:
	touch built
meet: left right
left:
	@touch l; until test -e r; do sleep 0.1; done
right:
	@touch r; until test -e l; do sleep 0.1; done
show:
	@printf '%s\n' '$(origin V) [$(V)] level $(MAKELEVEL) $(OUT)'; env | grep s3cret || true
`

// newMakeFixture returns a fixture whose checkout has both makefiles.
func newMakeFixture(t *testing.T) *fixture {
	_, err := exec.LookPath("make")
	Require(t, err == nil, "make")
	f := newFixture(t)
	Write(t, f.dir+"/Makefile", outerMakefile)
	Write(t, f.dir+"/sub/Makefile", innerMakefile)
	f.setenv("RUN=parallel-cc sandbox-run --timeout 60s --")
	return f
}

func TestMakeFlagsAndVariablesReachTheSandbox(t *testing.T) {
	f := newMakeFixture(t)
	Contains(t, f.sh("make -n build"), "touch built")
	Equal(t, "what a dry run made", f.sh("ls sub"), "Makefile\nb")
	Equal(t, "what parallel jobs printed", f.sh("make -j2 meet 2>&1"), "")
	Equal(t, "a variable in a script", f.sh("make script V=1"), "1")

	j := f.start(f.command("make", "show", `V=a  b\c $$d`, "OUT="+f.dir+"/out", "API_TOKEN=s3cret")).exits(0)
	Equal(t, "what the inner make has", j.stdout.String(), "command line [a  b\\c $d] level 1 /workspace/out\n")
	Contains(t, j.stderr.String(), "API_TOKEN", "--env NAME")
}

func TestMakeVariablesApplyToOneCommandOnly(t *testing.T) {
	f := newMakeFixture(t)
	f.setenv("RUN=parallel-cc sandbox-run --keep --name k --")
	f.sh("make -n build V=first")
	f.setenv("RUN=parallel-cc sandbox exec k --")
	Equal(t, "without make", f.sh(`$RUN sh -c 'env | grep -e ^MAKE -e ^V= || true'`), "")
	Equal(t, "in an exec", f.sh("make show V=second"), "command line [second] level 1")
	f.cli(0, "sandbox", "kill", "k")
}

func TestMakeVariablesReachAWarmSandbox(t *testing.T) {
	f := newMakeFixture(t)
	f.enableWarmPool()
	j := f.start(f.command("make", "script", "V=warm", "RUN=parallel-cc sandbox-run --verbose --")).exits(0)
	Contains(t, j.stderr.String(), "using warm sandbox")
	Equal(t, "the variable", j.stdout.String(), "warm\n")
}
