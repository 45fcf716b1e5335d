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

// memoryLimit is a soft limit, near which the garbage collector runs more often. Without it, the file list of a copy of
// 100,000 files takes the process past its target in docs/performance.md.
const memoryLimit = 80 << 20

func main() {
	// A negative argument only reads the limit, so a lower GOMEMLIMIT still counts.
	debug.SetMemoryLimit(min(debug.SetMemoryLimit(-1), memoryLimit))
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
