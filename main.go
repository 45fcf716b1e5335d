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
	"parallel-cc/internal/terminal"
)

// assets holds the default image's recipe, and the source of the guest.
//
//go:embed docker/Dockerfile go.mod go.sum internal/guest/*.go internal/tunnel/*.go
var assets embed.FS

// version is set by the linker.
var version string

func main() {
	// A soft limit: with the file list of a large copy, collect sooner rather than double.
	debug.SetMemoryLimit(min(debug.SetMemoryLimit(-1), 80<<20))
	log.SetOutput(io.Discard) // net/http would print there what a sandbox sends
	streams := terminal.Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr}
	os.Exit(cmd.Execute(context.Background(), os.Args, streams, cmd.Build{Version: version, Assets: assets}))
}
