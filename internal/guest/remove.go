//go:build linux

package main

import (
	"io"
	"os"
	"path"
)

// removeNamed deletes the named paths below dir, recursively.
func removeNamed(names io.Reader, dir string) error {
	for name := range readNames(names) {
		if err := os.RemoveAll(path.Join(dir, name)); err != nil {
			return err
		}
	}
	return nil
}
