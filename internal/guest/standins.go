//go:build linux

package main

import (
	"os"
	"path/filepath"

	"parallel-cc/internal/tunnel"
)

// withStandIns puts the scripts of tunnel.StandInDir on the PATH in a command's environment.
func withStandIns(env []string) []string {
	dir := filepath.Join(os.Getenv("HOME"), tunnel.StandInDir)
	entries, _ := os.ReadDir(dir) // Most sandboxes have none.
	for _, entry := range entries {
		path := lookupEnv(env, "PATH")
		if _, err := lookPath(entry.Name(), path); err == nil {
			env = mergeEnv(env, []string{"PATH=" + filepath.Join(dir, entry.Name()) + ":" + path})
		}
	}
	return env
}
