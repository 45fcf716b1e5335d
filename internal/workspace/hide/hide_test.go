//go:build unix

package hide

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"parallel-cc/internal/test/testrig"
	"parallel-cc/internal/workspace/pattern"
)

// newCheckout creates the files in a space-separated list. An item NAME>TARGET is a symbolic link.
func newCheckout(t *testing.T, files string) string {
	t.Helper()
	dir := testrig.TempDir(t)
	for item := range strings.FieldsSeq(files) {
		if name, target, isLink := strings.Cut(item, ">"); isLink {
			testrig.Must(t, os.Symlink(target, filepath.Join(dir, name)))
		} else {
			testrig.Write(t, filepath.Join(dir, name), "content")
		}
	}
	return dir
}

func TestFind(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		files   string
		request Request
		// want lists the hidden paths, the secrets among them, and the tracked paths that stay visible.
		want string
	}{
		"secrets are hidden only on request": {".env", Request{}, "{[] [] []}"},
		"secrets": {
			".env a sub/.pgpass", Request{HideSecrets: true}, "{[.env sub/.pgpass] [.env sub/.pgpass] []}",
		},
		"a directory needs one mount": {"keys/a keys/b", Request{Hide: pattern.Compile("keys/")}, "{[keys] [] []}"},
		"a shown file keeps its directory visible": {
			"keys/a keys/b", Request{Hide: pattern.Compile("keys/"), Show: pattern.Compile("b")}, "{[keys/a] [] []}",
		},
		"tracked files stay visible": {
			".env keys/a keys/b",
			Request{
				HideSecrets: true,
				Hide:        pattern.Compile("keys/"),
				Tracked:     map[string]bool{".env": true, "keys": true, "keys/a": true},
			},
			"{[keys/b] [] [keys/a]}",
		},
		"a link hides its target":    {"local .env>local", Request{HideSecrets: true}, "{[local] [local] []}"},
		"a link out of the checkout": {".env>" + os.DevNull, Request{HideSecrets: true}, "{[] [] []}"},
		"dependencies and virtual environments": {
			"node_modules/x/.env .env/pyvenv.cfg", Request{HideSecrets: true}, "{[] [] []}",
		},
		"an env file among dependencies": {
			"node_modules/vars",
			Request{HideSecrets: true, Secrets: Secrets{EnvFiles: []string{"node_modules/vars"}}},
			"{[node_modules/vars] [node_modules/vars] []}",
		},
		"the git directory": {".git/config config", Request{Hide: pattern.Compile("config")}, "{[config] [] []}"},
	} {
		c.request.Checkout = newCheckout(t, c.files)
		result, err := Find(c.request)
		testrig.Must(t, err)
		testrig.Equal(t, name, fmt.Sprint(result), c.want)
	}
}

func TestTooManyHiddenFilesAreRefused(t *testing.T) {
	t.Parallel()
	dir := newCheckout(t, "first")
	for i := range maxHidden {
		testrig.Must(t, os.Link(filepath.Join(dir, "first"), filepath.Join(dir, fmt.Sprint(i))))
	}
	_, err := Find(Request{Checkout: dir, Hide: pattern.Compile("*")})
	testrig.Contains(t, fmt.Sprint(err), "more than 1000 files would have to be hidden")
}

func TestSecretsAreRecognisedByPath(t *testing.T) {
	t.Parallel()
	secrets := Secrets{EnvFiles: []string{"config/vars"}}
	for name, want := range map[string]bool{
		".env": true, "sub/.env.local": true, ".env.d/anything": true, "CONFIG/Vars": true,
		"vars": false, "environment.go": false, ".env.example": false,
	} {
		testrig.Equal(t, name, secrets.MatchFile(name), want)
	}
}
