package fsutil

import "testing"

func TestGitPrefixRecognisesEverySpelling(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]string{
		".git":                      ".git",
		"a/.GIT/config":             "a/.GIT",
		"a/.git. ./x":               "a/.git. .",
		"GIT~1/x":                   "GIT~1",
		".g\u200cit/x":              ".g\u200cit",
		".git::$INDEX_ALLOCATION/x": ".git::$INDEX_ALLOCATION",
		`a\.git\x`:                  `a\.git\x`,
		".github/x":                 "",
		".gitignore":                "",
		"a.git/x":                   "",
		"git/x":                     "",
	} {
		if got := GitPrefix(name); got != want {
			t.Errorf("%q: got %q, want %q", name, got, want)
		}
	}
}
