//go:build unix

package gitsync

import (
	"path/filepath"
	"testing"

	"parallel-cc/internal/test/testrig"
)

func TestNestedRepositoriesAreBundledUnlessPublished(t *testing.T) {
	t.Parallel()
	const setRemote = "git remote set-url origin https://example.invalid/r"
	const cloneShallow = `git clone -q --depth=1 "file://$PWD" ../nested`
	for _, c := range []struct {
		name, script string
		want         BundleKind
	}{
		{"empty", "git init -q ../nested", NoBundle},
		{"new", "git init -q ../nested; cd ../nested; commit own; git checkout -q --detach; commit tip", WholeBundle},
		{"unchanged clone", "git clone -q . ../nested; cd ../nested; " + setRemote, NoBundle},
		{"shallow clone", "commit two; " + cloneShallow + "; cd ../nested; commit tip", ThinBundle},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			f := newCheckout(t)
			f.host(c.script)
			dir := filepath.Dir(f.top)
			nested, err := ReadNested(filepath.Join(dir, "nested/.git"))
			testrig.Must(t, err)
			kind, err := nested.Bundle(t.Context(), BundleRequest{
				Checkout: f.top,
				Scratch:  filepath.Join(dir, "scratch"),
				File:     filepath.Join(dir, "bundle"),
			})
			testrig.Must(t, err)
			testrig.Equal(t, "kind", kind, c.want)
			if c.want != NoBundle {
				f.wantHost("git fetch -q ../bundle HEAD; git log -1 --format=%s FETCH_HEAD", "tip")
			}
		})
	}
}
