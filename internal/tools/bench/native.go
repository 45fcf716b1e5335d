//go:build linux

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// npmProgram fetches a peer, and returns the path of its program.
func npmProgram(pkg, name string) (string, error) {
	fetch := exec.Command("scripts/npm-tool.sh", pkg)
	fetch.Stderr = os.Stderr
	dir, err := fetch.Output()
	if err != nil {
		return "", fmt.Errorf("fetch %s: %w", pkg, err)
	}
	return filepath.Join(strings.TrimSpace(string(dir)), "node_modules", ".bin", name), nil
}

func nativeStart(r *rig) ([]row, error) {
	srt, err := npmProgram("@anthropic-ai/sandbox-runtime@0.0.78", "srt")
	if err != nil {
		return nil, err
	}
	medians, err := race(41,
		func() error { return r.run(r.command(r.program, "sandbox-run", "--provider", "native", "--", "true")) },
		func() error { return r.run(r.command(srt, "true")) })
	if err != nil {
		return nil, err
	}
	return []row{against("true with --provider native, against sandbox-runtime", medians[0], medians[1], 0.2)}, nil
}
