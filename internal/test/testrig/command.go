package testrig

import (
	"os/exec"
	"strings"
	"testing"
)

// Output runs a command that must succeed, and returns its trimmed stdout.
func Output(t testing.TB, command *exec.Cmd) string {
	t.Helper()
	var stderr strings.Builder
	command.Stderr = &stderr
	stdout, err := command.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", command, err, stdout, stderr.String())
	}
	return strings.TrimSpace(string(stdout))
}

// Docker runs the docker CLI against the engine at host, and returns its trimmed stdout.
func Docker(t testing.TB, host string, args ...string) string {
	t.Helper()
	return Output(t, exec.Command("docker", append([]string{"--host", host}, args...)...))
}
