// Command manpages writes the man pages and shell completions that a release ships.
//
//	go run ./internal/tools/manpages DIRECTORY VERSION
package main

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"parallel-cc/cmd"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "manpages:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) != 2 {
		return errors.New("usage: manpages DIRECTORY VERSION")
	}
	dir := args[0]
	version := args[1]
	root := cmd.Tree()
	if err := writeCompletions(filepath.Join(dir, "completions")); err != nil {
		return err
	}
	return writePages(filepath.Join(dir, "man", "man1"), root, version)
}

// writeCompletions writes a completion script for each shell, under the file name that the shell looks for.
func writeCompletions(dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	const withDescriptions = true
	write := func(shell, name string) error {
		var script bytes.Buffer
		if err := cmd.WriteCompletion(&script, shell, withDescriptions); err != nil {
			return err
		}
		return os.WriteFile(filepath.Join(dir, name), script.Bytes(), 0o644)
	}
	return errors.Join(write("bash", "parallel-cc.bash"), write("zsh", "_parallel-cc"),
		write("fish", "parallel-cc.fish"), write("powershell", "parallel-cc.ps1"))
}

func writePages(dir string, root *cobra.Command, version string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	for name, text := range renderPages(root, version) {
		if err := writeGzipFile(filepath.Join(dir, name+".1.gz"), text); err != nil {
			return err
		}
	}
	return nil
}

func writeGzipFile(path, text string) error {
	var compressed bytes.Buffer
	writer := gzip.NewWriter(&compressed)
	if _, err := writer.Write([]byte(text)); err != nil {
		return err
	}
	if err := writer.Close(); err != nil {
		return err
	}
	return os.WriteFile(path, compressed.Bytes(), 0o644)
}
