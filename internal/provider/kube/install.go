package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/provider/remote"
)

// imageNeedsHint lists the programs that bootScript and installScript cannot do without.
const imageNeedsHint = "use an image that has sh, cat and chmod, which the kubernetes provider needs"

// installScript prints the node's architecture, stores its stdin as the guest at $0, and runs `guest launch` with
// the remaining arguments. If the guest is already running, its file cannot be written, so the input is discarded.
const installScript = `arch=unknown
while read -r word rest; do
	case $word in flags) arch=amd64; break;; Features) arch=arm64; break;; esac
done </proc/cpuinfo
echo $arch
to=$0; (: >"$to") 2>/dev/null || to=/dev/null
cat >"$to" && chmod 755 "$0" && exec "$0" launch "$@"`

// installGuest uploads the guest to a pod, starts it, and returns which of the addresses the pod can reach.
// It tries a second time if the connection breaks.
func (cr *creator) installGuest(ctx context.Context, name string, addresses []string) (reachability, error) {
	install := func() (string, error) { return cr.runInstallScript(ctx, name, addresses) }
	output, err := retryDuringStart(ctx, cr, install)
	if errors.Is(err, errConnectionBroke) {
		output, err = retryDuringStart(ctx, cr, install)
	}
	return parseReachability(output), err
}

// runInstallScript returns the output of `guest launch`.
func (cr *creator) runInstallScript(ctx context.Context, name string, addresses []string) (string, error) {
	timedOut := errors.New("timed out after 5 minutes")
	ctx, cancel := context.WithTimeoutCause(ctx, 5*time.Minute, timedOut)
	defer cancel()
	command := append([]string{"sh", "-c", installScript, provider.GuestPath, remote.SocketName}, addresses...)
	stream, err := cr.cluster.exec(ctx, name, command)
	if err != nil {
		return "", err
	}
	defer stream.Close()
	stop := context.AfterFunc(ctx, stream.interrupt)
	defer stop()

	output, err := cr.uploadGuest(ctx, stream)
	err = cmp.Or(context.Cause(ctx), err)
	if err == nil || hint.Of(err) != "" {
		return output, err
	}
	err = fmt.Errorf("copy the guest (parallel-cc's helper process) into the pod: %w", err)
	if errors.As(err, new(exitError)) {
		return "", hint.With(err, imageNeedsHint)
	}
	return "", err
}

// uploadGuest sends installScript the guest for the architecture that it prints, and returns the rest of its output.
func (cr *creator) uploadGuest(ctx context.Context, script *execStream) (string, error) {
	arch, err := readLine(script)
	if err != nil {
		return "", err
	}
	guest, err := remote.ReadGuest(ctx, cr.options.Guests, arch)
	if err != nil {
		return "", err
	}
	go func() { // This goroutine ends with the stream. If a write fails, the read below reports why.
		_, _ = script.Write(guest)
		_ = script.closeStdin()
	}()
	return remote.ReadOutput(ctx, script, script.interrupt)
}

// readLine reads one short line, a byte at a time, so that it consumes nothing after the line.
func readLine(r io.Reader) (string, error) {
	const maxLength = 100
	var line []byte
	for len(line) < maxLength {
		var next [1]byte
		if _, err := io.ReadFull(r, next[:]); err != nil {
			return "", err
		}
		if next[0] == '\n' {
			break
		}
		line = append(line, next[0])
	}
	return string(line), nil
}
