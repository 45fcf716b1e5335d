package remote

import (
	"context"
	"io"
	"os"
	"strings"

	"parallel-cc/internal/guest/binary"
	"parallel-cc/internal/provider"
)

// SocketName names the socket on which the guest's init listens. The name can be
// the same everywhere, because no two remote sandboxes share a network namespace.
const SocketName = "parallel-cc"

// ReadGuest returns the guest program to upload to a sandbox. arch is named as by GOARCH or by `uname -m`.
func ReadGuest(ctx context.Context, guests binary.Store, arch string) ([]byte, error) {
	file, err := guests.Path(ctx, strings.NewReplacer("x86_64", "amd64", "aarch64", "arm64").Replace(arch))
	if err != nil {
		return nil, err
	}
	return os.ReadFile(file)
}

// EndProcessesCommand returns the command that ends a sandbox's processes and tunnels, and keeps its files.
func EndProcessesCommand() []string {
	return []string{provider.GuestPath, "order", SocketName, "vacate"}
}

// ExitCommand returns the command that makes the guest's init exit at once.
func ExitCommand() []string { return []string{provider.GuestPath, "order", SocketName, "exit"} }

// ReadOutput reads the output of a short command, up to 64 KiB, and trims the white space around it.
// If ctx ends first, ReadOutput calls interrupt, which must make the read fail, and returns the cause.
func ReadOutput(ctx context.Context, stdout io.Reader, interrupt func()) (string, error) {
	const maxOutput = 64 << 10
	stop := context.AfterFunc(ctx, interrupt)
	defer stop()
	output, err := io.ReadAll(io.LimitReader(stdout, maxOutput))
	if ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	return strings.TrimSpace(string(output)), err
}

// Stderr keeps the start of a command's stderr, for the error message if the command fails.
type Stderr struct{ text []byte }

// Write never fails. It discards everything after the first 2000 bytes.
func (s *Stderr) Write(p []byte) (int, error) {
	const maxLength = 2000
	s.text = append(s.text, p[:min(len(p), maxLength-len(s.text))]...)
	return len(p), nil
}

// String returns the text without the white space around it.
func (s *Stderr) String() string { return strings.TrimSpace(string(s.text)) }
