package binary

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
)

// compile builds the guest in dir, which it owns and removes.
func compile(ctx context.Context, dir string, sources []source, arch string) ([]byte, error) {
	const remedy = "reinstall with `make install`, which builds the guest into the program"
	compiler, err := exec.LookPath("go")
	if err != nil {
		return nil, hint.New("this build compiles its guest on first use, and `go` is not on PATH", "add Go to PATH, or "+remedy)
	}
	if err := os.RemoveAll(dir); err != nil { // left by a killed build
		return nil, err
	}
	defer os.RemoveAll(dir)
	for _, s := range sources {
		if err := fsutil.WriteVolatile(filepath.Join(dir, s.name), s.content, 0o600); err != nil {
			return nil, err
		}
	}
	output := filepath.Join(dir, "guest")
	build := exec.CommandContext(ctx, compiler, "build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w", "-o", output, "./internal/guest")
	build.Dir = dir
	build.Env = append(os.Environ(), "GOOS=linux", "GOARCH="+arch, "CGO_ENABLED=0", "GOWORK=off", "GOFLAGS=-mod=mod", "GOTMPDIR="+dir)
	if log, err := build.CombinedOutput(); err != nil {
		return nil, hint.With(fmt.Errorf("go build: %w: %s", err, bytes.TrimSpace(log)), remedy)
	}
	return os.ReadFile(output)
}
