package makeflags

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

func TestNestedScript(t *testing.T) {
	dir := TempDir(t)
	for _, name := range []string{"sandbox-run", "parallel-cc"} {
		Must(t, os.WriteFile(filepath.Join(dir, name), []byte(NestedScript), 0o755))
	}
	for line, want := range map[string]string{
		`sandbox-run -c 'echo $0 $1' a b`:                                       "a b\n0",
		`sandbox-run -ec 'false; echo no'`:                                      "1",
		`sandbox-run -c -e 'false; echo no'`:                                    "1",
		`sandbox-run --image x -q -e -u -o pipefail -c 'false | true; echo no'`: "1",
		`sandbox-run --memory=1g --no-cache=true -e 'A=b c' -e B -c 'echo $A'`:  "b c\n0",
		`sandbox-run --workdir / -- pwd`:                                        "/\n0",
		`sandbox-run --entrypoint echo -qc line`:                                "-c line\n0",
		`parallel-cc sandbox-run echo -c`:                                       "-c\n0",
		`parallel-cc sandbox exec dev -euc 'echo hi'`:                           "hi\n0",
		`sandbox-run --provider kubernetes --namespace ci -p 80 -l a=b echo hi`: "hi\n0",
		`sandbox-run --init --rm=true -m1g -w/ -c pwd`:                          "/\n0",
		`echo 'echo $1' >one; MAKELEVEL=1 sandbox-run one argument`:             "argument\n0",
		`echo 'echo $1' >two; MAKELEVEL=1 sandbox-run ./two argument`:           "argument\n0",
		`touch echo; MAKELEVEL=1 sandbox-run echo argument`:                     "argument\n0",
		`sandbox-run --no-apply -- echo ran 2>/dev/null`:                        "125",
		`sandbox-run -d echo ran 2>/dev/null`:                                   "125",
		`parallel-cc sandbox kill dev 2>/dev/null`:                              "125",
	} {
		command := exec.Command("sh", "-c", line+"; echo $?")
		command.Dir = TempDir(t)
		command.Env = []string{"PATH=" + dir + ":" + os.Getenv("PATH")}
		Equal(t, line, strings.TrimSpace(Output(t, command)), want)
	}
}
