// Package testrig holds the helpers that the project's tests share: assertions, files and commands, real container
// engines and clusters, and local servers such as a mock of the model's API. Only tests import it.
package testrig

import (
	"os"
	"strings"
	"testing"
)

// Image is the test image that scripts/with-engine.sh makes. It has busybox, bash, git and make.
const Image = "parallel-cc-test:latest"

// AgentImage is the test image that scripts/test.sh makes. It has busybox, bash, git and the real Claude Code.
const AgentImage = "parallel-cc-test:agent"

// Require skips the test if has is false, and names what is missing. When CI is set, it fails the test instead.
func Require(t testing.TB, has bool, what string) {
	t.Helper()
	switch {
	case has:
	case os.Getenv("CI") != "":
		t.Fatalf("this test needs %s", what)
	default:
		t.Skipf("this test needs %s", what)
	}
}

// EngineHost returns the DOCKER_HOST of the engine that `make test` started.
func EngineHost(t testing.TB) string {
	t.Helper()
	host := os.Getenv("PARALLEL_CC_TEST_ENGINE")
	Require(t, host != "", "the engine of `make test`")
	return host
}

// FakeGetenv returns a replacement for os.Getenv that knows only the given NAME=VALUE entries.
func FakeGetenv(entries ...string) func(string) string {
	return func(name string) string {
		for _, entry := range entries {
			if value, ok := strings.CutPrefix(entry, name+"="); ok {
				return value
			}
		}
		return ""
	}
}
