// Package binary supplies the guest program for a sandbox's architecture.
//
// `make build` embeds prebuilt guests. A plain `go install` cannot, so that
// build embeds the guest's source instead, and compiles it on first use.
package binary

import (
	"context"
	"fmt"
	"io/fs"
	"path/filepath"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
)

// Store keeps guest programs on disk. Each is named after a hash of its source, so a file never changes.
type Store struct {
	// Source is the module's root. It must hold at least the source files of the guest.
	Source fs.FS
	// Dir is where new guests are written.
	Dir string
	// ReadOnlyDir, if set, is another store's Dir. It is searched first, and never changed.
	ReadOnlyDir string
	// OnCompile, if set, is called just before the compiler runs, so that the wait can be explained.
	OnCompile func()
}

// Path returns the path of the guest for arch, which is a value of GOARCH. It installs the guest if it is missing.
func (s Store) Path(ctx context.Context, arch string) (string, error) {
	if arch != "amd64" && arch != "arm64" {
		problem := fmt.Sprintf("the architecture %q is not supported", arch)
		return "", hint.New(problem, "use an amd64 or arm64 image")
	}
	sources, err := readSources(s.Source)
	if err != nil {
		return "", fmt.Errorf("read the source of parallel-cc's helper program: %w", err)
	}
	path, present := s.find(sources, arch)
	if present {
		return path, nil
	}
	if err := s.install(ctx, path, sources, arch); err != nil {
		return "", fmt.Errorf("prepare parallel-cc's helper program: %w", err)
	}
	return path, nil
}

// Ready reports whether Path could return without running the compiler.
func (s Store) Ready(arch string) bool {
	sources, err := readSources(s.Source)
	if err != nil {
		return false
	}
	_, present := s.find(sources, arch)
	return present || prebuilt(arch) != nil
}

// find returns the path of the guest. If the guest is not present, that is the path to install it at.
func (s Store) find(sources []sourceFile, arch string) (path string, present bool) {
	name := fingerprint(sources) + "-" + arch
	if s.ReadOnlyDir != "" {
		shared := filepath.Join(s.ReadOnlyDir, name)
		if fsutil.Exists(shared) {
			return shared, true
		}
	}
	path = filepath.Join(s.Dir, name)
	return path, fsutil.Exists(path)
}

// install writes the prebuilt guest to path, or compiles one if this build embeds none.
func (s Store) install(ctx context.Context, path string, sources []sourceFile, arch string) error {
	if program := prebuilt(arch); program != nil {
		return fsutil.WriteOnce(path, program, 0o755)
	}
	// The lock makes runs that start together share the work of one compiler.
	unlock, err := fsutil.Lock(ctx, filepath.Join(s.Dir, "lock"))
	if err != nil {
		return err
	}
	defer unlock()
	if fsutil.Exists(path) {
		return nil
	}
	if s.OnCompile != nil {
		s.OnCompile()
	}
	program, err := compile(ctx, filepath.Join(s.Dir, "build"), sources, arch)
	if err != nil {
		return err
	}
	return fsutil.WriteOnce(path, program, 0o755)
}
