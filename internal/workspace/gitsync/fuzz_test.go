package gitsync

import (
	"path"
	"slices"
	"strings"
	"testing"

	"parallel-cc/internal/test/testrig"
)

// FuzzStateFiles reads one text as HEAD, packed-refs and a reflog. What comes
// of it goes into git's arguments and line-based input on the host.
func FuzzStateFiles(f *testing.F) {
	oid := strings.Repeat("a1", 20)
	for _, seed := range []string{
		"ref: refs/heads/main", "ref: refs/heads/../../config", oid,
		"# pack-refs with: peeled\n" + oid + " refs/tags/v1\n^" + oid + "\n" + oid + " refs/heads/a b\n",
		oid + " " + oid + " A <a@b> 1 +0000\tcommit: é\n" + oid + " " + oid + " <> 2 -0100\n",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		check := func(name, oid string) {
			if !strings.HasPrefix(name, "refs/") || path.Clean(name) != name || strings.ContainsAny(name, " \t\r\n\x00\\:") || strings.Trim(oid, "0123456789abcdef") != "" {
				t.Errorf("%q at %q was accepted", name, oid)
			}
		}
		s := &state{refs: map[string]string{}}
		testrig.Must(t, s.addPacked(text))
		for name, oid := range s.refs {
			check(name, oid)
		}
		if h, ok := parseHead(text, nil); ok {
			if testrig.Equal(t, "HEAD", h.String(), text); h.branch != "" {
				check(h.branch, h.commit)
			}
		}
		entries := parseLog(text)
		for _, e := range entries {
			check("refs/stash", e.from+e.to)
		}
		if len(text) < 8000 { // a line at the limit grows by its tab
			testrig.Equal(t, "the reflog, once written", slices.Equal(parseLog(formatLog(entries)), entries), true)
		}
	})
}
