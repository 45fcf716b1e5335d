//go:build linux

package main

import (
	"os"
	"path/filepath"
	"slices"
)

// prepareFiles carries out the steps that follow the word "prepare" in init's arguments, and returns the arguments
// before that word.
//
// A step that fails is ignored. The host has checked that a new sandbox can have each link. In a restarted sandbox a
// link may exist, or a command may have put something in its way, and that must not keep the user from their files.
func prepareFiles(args []string) ([]string, error) {
	start := slices.Index(args, "prepare")
	if start < 0 {
		return args, nil
	}
	for steps := args[start+1:]; len(steps) > 0; {
		switch {
		case steps[0] == "link" && len(steps) >= 3:
			_ = os.MkdirAll(filepath.Dir(steps[1]), 0o755)
			_ = os.Symlink(steps[2], steps[1])
			steps = steps[3:]
		case steps[0] == "readonly" && len(steps) >= 2:
			// The directory exists only to hold a link, so a file that a command wrote there would be lost unnoticed.
			_ = os.Chmod(steps[1], 0o555)
			steps = steps[2:]
		default:
			return nil, errUsage
		}
	}
	return args[:start], nil
}
