package makeflags

import (
	"testing"

	"parallel-cc/internal/test/testrig"
)

func TestPathsInTheCheckoutAreTranslated(t *testing.T) {
	for text, want := range map[string]string{
		"/src/app":                      "/workspace",
		"-I/src/app/mk -L/link/lib":     "-I/workspace/mk -L/workspace/lib",
		"/src/app:/src/app/src/app":     "/workspace:/workspace/src/app",
		"--out='/src/app/a b'":          "--out='/workspace/a b'",
		"/src/app2 /old/src/app x/link": "/src/app2 /old/src/app x/link",
	} {
		testrig.Equal(t, text, translatePaths(text, []string{"/src/app", "/link"}, "/workspace"), want)
	}
}
