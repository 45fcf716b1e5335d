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

const reinstallHint = "reinstall with `make install`, which includes a compiled helper program"

// compile builds the guest and returns the program. It uses dir as a temporary directory, and removes it.
func compile(ctx context.Context, dir string, sources []sourceFile, arch string) ([]byte, error) {
	goTool, err := exec.LookPath("go")
	if err != nil {
		return nil, hint.New("this build compiles the helper program on first use, but `go` is not on PATH",
			"add Go to PATH, or "+reinstallHint)
	}
	// A build that was killed may have left the directory behind.
	if err := os.RemoveAll(dir); err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	for _, file := range sources {
		if err := fsutil.WriteVolatile(filepath.Join(dir, file.name), file.content, 0o600); err != nil {
			return nil, err
		}
	}

	program := filepath.Join(dir, "guest")
	build := exec.CommandContext(ctx, goTool,
		"build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w", "-o", program, "./internal/guest")
	build.Dir = dir
	build.Env = append(os.Environ(),
		"GOOS=linux", "GOARCH="+arch, "CGO_ENABLED=0", "GOWORK=off", "GOFLAGS=-mod=mod", "GOTMPDIR="+dir)
	output, err := build.CombinedOutput()
	if err != nil {
		return nil, hint.With(fmt.Errorf("go build: %w: %s", err, bytes.TrimSpace(output)), reinstallHint)
	}
	return os.ReadFile(program)
}
