// Package binary supplies the guest program for a sandbox's architecture.
//
// `make build` embeds prebuilt guests. A plain `go install` cannot, so that
// build embeds the guest's source instead, and compiles it on first use.
package binary

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io/fs"
	"path/filepath"
	"runtime"
	"strings"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
)

// Store keeps guest programs on disk, each under a name that fixes its content.
type Store struct {
	// Source is the module's root, with at least the files of the guest.
	Source fs.FS
	Dir    string
	// Borrow, if set, is another store's Dir. It is looked in, and never changed.
	Borrow string
	// Compiling, if set, is told when the caller is about to wait for the compiler.
	Compiling func()
}

// Path returns the guest for arch, as GOARCH names it, making it if need be.
func (s Store) Path(ctx context.Context, arch string) (string, error) {
	if arch != "amd64" && arch != "arm64" {
		return "", hint.New(fmt.Sprintf("there is no guest for the architecture %q", arch), "use an amd64 or arm64 image")
	}
	sources, err := readSources(s.Source)
	if err != nil {
		return "", fmt.Errorf("read the guest's source: %w", err)
	}
	path, present := s.find(sources, arch)
	if present {
		return path, nil
	}
	if err := s.install(ctx, path, sources, arch); err != nil {
		return "", fmt.Errorf("prepare the guest: %w", err)
	}
	return path, nil
}

// Ready reports whether Path could answer without the compiler.
func (s Store) Ready(arch string) bool {
	sources, err := readSources(s.Source)
	_, present := s.find(sources, arch)
	return err == nil && (present || prebuilt(arch) != nil)
}

// find returns where the guest is, or else where it belongs.
func (s Store) find(sources []source, arch string) (path string, present bool) {
	name := fingerprint(sources) + "-" + arch
	if borrowed := filepath.Join(s.Borrow, name); s.Borrow != "" && fsutil.Exists(borrowed) {
		return borrowed, true
	}
	path = filepath.Join(s.Dir, name)
	return path, fsutil.Exists(path)
}

func (s Store) install(ctx context.Context, path string, sources []source, arch string) error {
	program := prebuilt(arch)
	if program == nil {
		// Runs that start together wait for one compiler.
		unlock, err := fsutil.Lock(ctx, filepath.Join(s.Dir, "lock"))
		if err != nil {
			return err
		}
		defer unlock()
		if fsutil.Exists(path) {
			return nil
		}
		if s.Compiling != nil {
			s.Compiling()
		}
		if program, err = compile(ctx, filepath.Join(s.Dir, "build"), sources, arch); err != nil {
			return err
		}
	}
	return fsutil.WriteOnce(path, program, 0o755)
}

type source struct {
	name    string
	content []byte
}

func readSources(root fs.FS) ([]source, error) {
	var sources []source
	for _, pattern := range []string{"go.mod", "go.sum", "internal/guest/*.go", "internal/tunnel/*.go"} {
		names, _ := fs.Glob(root, pattern)
		if len(names) == 0 {
			return nil, fmt.Errorf("%s: %w", pattern, fs.ErrNotExist)
		}
		for _, name := range names {
			if strings.HasSuffix(name, "_test.go") {
				continue
			}
			content, err := fs.ReadFile(root, name)
			if err != nil {
				return nil, err
			}
			sources = append(sources, source{name, content})
		}
	}
	return sources, nil
}

// fingerprint hashes the source, which is a thirtieth the size of the program.
func fingerprint(sources []source) string {
	hash := sha256.New()
	fmt.Fprintln(hash, runtime.Version())
	for _, s := range sources {
		fmt.Fprintln(hash, s.name, len(s.content))
		hash.Write(s.content)
	}
	return hex.EncodeToString(hash.Sum(nil)[:8])
}
