//go:build linux

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// fetchNPMProgram downloads an npm package unless it is cached, and returns the path of one of its programs.
func fetchNPMProgram(packageAndVersion, program string) (string, error) {
	fetch := exec.Command("scripts/npm-tool.sh", packageAndVersion)
	fetch.Stderr = os.Stderr
	dir, err := fetch.Output()
	if err != nil {
		return "", fmt.Errorf("fetch %s: %w", packageAndVersion, err)
	}
	return filepath.Join(strings.TrimSpace(string(dir)), "node_modules", ".bin", program), nil
}
