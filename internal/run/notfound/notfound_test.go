package notfound

import (
	"strings"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

func TestHint(t *testing.T) {
	t.Parallel()
	for args, want := range map[string]string{
		"go test && echo ok":   "`-c 'go test && echo ok'`",
		"./run.sh --fast":      "`-c './run.sh --fast'`",
		"a;b":                  "`-c 'a;b'`",
		"CI=1 npm test":        "`-c 'CI=1 npm test'`",
		"CI=1,npm,test":        "-e CI=VALUE",
		"FLAGS=-a -b,make":     "-e FLAGS=VALUE",
		"npm test,--watch":     "quote all of it after -c",
		"cd,web":               "part of the shell",
		"doctor":               "`parallel-cc doctor`",
		"logs,web":             "`parallel-cc sandbox logs`",
		"node:20,npm":          "`--image 'node:20'`",
		"alpine,sh":            "`--image alpine`",
		"ghcr.io/team/tool,sh": "`--image ghcr.io/team/tool`",
	} {
		Contains(t, Hint(strings.Split(args, ","), true), want)
	}
	for _, program := range []string{"go", "./script", "bin/tool", ".venv/bin/pytest", "python3.12", "./my file"} {
		Equal(t, program, Hint([]string{program}, true), "")
	}
	Equal(t, "an image where none can be chosen", Hint([]string{"node:20"}, false), "")
}

func TestImageWith(t *testing.T) {
	t.Parallel()
	Equal(t, "go", ImageWith("go", "claude-code:latest"), "golang:1")
	Equal(t, "the image that was used", ImageWith("go", "docker.io/library/golang:1.26"), "")
	Equal(t, "an unknown program", ImageWith("frobnicate", "alpine"), "")
}
