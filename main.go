// Command parallel-cc runs a command on your checkout inside a hardened sandbox.
package main

import (
	"context"
	"embed"
	"io"
	"log"
	"os"
	"runtime/debug"

	"parallel-cc/cmd"
	"parallel-cc/internal/background"
	"parallel-cc/internal/hostenv"
	"parallel-cc/internal/terminal"
)

// assets holds the default image's Dockerfile and the source of the guest.
//
//go:embed docker/Dockerfile go.mod go.sum internal/guest/*.go internal/tunnel/*.go
var assets embed.FS

// version is set by the linker.
var version string

func main() {
	// A soft limit: with the file list of a large copy, collect sooner rather than double.
	debug.SetMemoryLimit(min(debug.SetMemoryLimit(-1), 80<<20))
	// net/http writes to the standard logger, and would print text that a sandbox has sent.
	log.SetOutput(io.Discard)

	// IsCopy removes its own variable, so it must come before the environment is read.
	inBackground := background.IsCopy()
	invocation := cmd.Invocation{
		Args:         os.Args,
		Streams:      terminal.Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr},
		Env:          hostenv.New(os.Environ()),
		InBackground: inBackground,
	}
	os.Exit(cmd.Execute(context.Background(), invocation, cmd.Build{Version: version, Assets: assets}))
}
