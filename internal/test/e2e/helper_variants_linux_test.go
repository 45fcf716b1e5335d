package e2e

import (
	"hash/crc32"
	"os"
	"syscall"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

// variants returns the variants of a test that should run: all of them with FULL=1, and otherwise one, which the test's
// name picks. Running all of them takes about twice as long.
func variants[T any](t *testing.T, all ...T) []T {
	if os.Getenv("FULL") != "" {
		return all
	}
	// The low bits are skipped because programUnderTest uses them, and the two choices should be independent.
	i := int(crc32.ChecksumIEEE([]byte(t.Name()))>>8) % len(all)
	return all[i : i+1]
}

// forEachUser runs a test as the user who runs the tests, and as a user who is not root. See variants.
func forEachUser(t *testing.T, test func(*fixture)) {
	t.Parallel()
	users := []*syscall.Credential{nil, AsOtherUser()}
	// Only root can become the other user. Without root both variants are started, so that the first always runs.
	if os.Getuid() == 0 {
		users = variants(t, users...)
	}
	for _, user := range users {
		name := "as uid 1234"
		if user == nil {
			name = "as the invoking user"
		}
		t.Run(name, func(t *testing.T) { test(newFixtureAs(t, user)) })
	}
}

// inBothModes runs a test with a bind-mounted workspace and with a copied workspace, as a user who is not root. See
// variants.
func inBothModes(t *testing.T, test func(*fixture)) {
	t.Parallel()
	for _, mode := range variants(t, "bind", "copy") {
		t.Run(mode, func(t *testing.T) {
			var user *syscall.Credential
			if syscall.Getuid() == 0 {
				user = AsOtherUser()
			}
			f := newFixtureAs(t, user)
			f.cli(0, "config", "set", "sandbox.workspace", mode)
			f.copied = mode == "copy"
			test(f)
		})
	}
}

// onEachLocalProvider runs a test, as a user who is not root, on each provider that can mount the checkout.
func onEachLocalProvider(t *testing.T, test func(*fixture)) {
	t.Parallel()
	t.Run("docker", func(t *testing.T) { test(newFixtureAs(t, AsOtherUser())) })
	t.Run("native", func(t *testing.T) { test(newFixtureAs(t, AsOtherUser()).useNative()) })
}
