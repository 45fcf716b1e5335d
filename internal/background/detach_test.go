//go:build unix

package background

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"go.uber.org/goleak"

	"parallel-cc/internal/terminal"
	. "parallel-cc/internal/test/testrig"
)

func TestMain(m *testing.M) {
	if IsCopy() {
		os.Exit(runChild(os.Args[1]))
	}
	goleak.VerifyTestMain(m)
}

// runChild is the main function of the test binary when Start has run it.
func runChild(behaviour string) int {
	fmt.Print("starting;")
	switch behaviour {
	case "detach":
		streams := terminal.Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr}
		Release(streams, func(out io.Writer) { fmt.Fprint(out, "started") })
		fmt.Print("too late to be seen")
	case "die":
		_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
	}
	return 7
}

func TestStart(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		behaviour  string
		wantCode   int
		wantOutput string
	}{
		{"detach", 0, "starting;started"},
		{"fail", 7, "starting;"},
		{"die", 128 + int(syscall.SIGKILL), "starting;"},
	} {
		t.Run(test.behaviour, func(t *testing.T) {
			t.Parallel()
			out, err := os.Create(filepath.Join(t.TempDir(), "stdout"))
			Must(t, err)
			defer out.Close()

			code, err := Start([]string{test.behaviour}, terminal.Streams{In: os.Stdin, Out: out, Err: os.Stderr})
			Must(t, err)
			Equal(t, "exit code", code, test.wantCode)
			Equal(t, "stdout", Read(t, out.Name()), test.wantOutput)
		})
	}
}
