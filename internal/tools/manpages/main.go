// Command manual writes the man pages and shell completions that a release ships.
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
		fmt.Fprintln(os.Stderr, "manual:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) != 2 {
		return errors.New("usage: manual DIRECTORY VERSION")
	}
	dir, version, root := args[0], args[1], cmd.Tree()
	if err := writeCompletions(filepath.Join(dir, "completions"), root); err != nil {
		return err
	}
	return writePages(filepath.Join(dir, "man", "man1"), root, version)
}

// writeCompletions names each script as its shell looks for it.
func writeCompletions(dir string, root *cobra.Command) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	return errors.Join(
		root.GenBashCompletionFileV2(filepath.Join(dir, "parallel-cc.bash"), true),
		root.GenZshCompletionFile(filepath.Join(dir, "_parallel-cc")),
		root.GenFishCompletionFile(filepath.Join(dir, "parallel-cc.fish"), true),
		root.GenPowerShellCompletionFileWithDesc(filepath.Join(dir, "parallel-cc.ps1")),
	)
}

func writePages(dir string, root *cobra.Command, version string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	for name, text := range pages(root, version) {
		var packed bytes.Buffer
		packer := gzip.NewWriter(&packed)
		_, err := packer.Write([]byte(text))
		if err := errors.Join(err, packer.Close()); err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dir, name+".1.gz"), packed.Bytes(), 0o644); err != nil {
			return err
		}
	}
	return nil
}
