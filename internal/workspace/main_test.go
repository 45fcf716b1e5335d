package workspace

import (
	"os"
	"strings"
	"testing"

	"go.uber.org/goleak"
)

// TestMain hides the developer's git settings, which the code under test would otherwise read from the environment.
func TestMain(m *testing.M) {
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "GIT_") {
			_ = os.Unsetenv(name)
		}
	}
	for name, value := range map[string]string{
		"GIT_CONFIG_GLOBAL":   os.DevNull,
		"GIT_CONFIG_NOSYSTEM": "1",
		"XDG_CONFIG_HOME":     os.DevNull,
		"GIT_AUTHOR_NAME":     "Dev",
		"GIT_AUTHOR_EMAIL":    "dev@example.com",
		"GIT_COMMITTER_NAME":  "Dev",
		"GIT_COMMITTER_EMAIL": "dev@example.com",
	} {
		_ = os.Setenv(name, value)
	}
	goleak.VerifyTestMain(m)
}
