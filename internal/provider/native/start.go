//go:build linux && (amd64 || arm64)

package native

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"

	"parallel-cc/internal/provider"
)

// process is the bubblewrap process of a sandbox that this process starts.
type process struct {
	// program is the path of bubblewrap.
	program string
	dir     sandboxDir
	// image is nil for a sandbox of the host's tools.
	image *openImage

	// The remaining fields are set when the process starts.
	pid         int
	firstTunnel io.Closer
	exited      chan struct{}
	// unclaimed is the first connection of a sandbox that Create has started, until Dial takes it.
	unclaimed atomic.Pointer[net.Conn]
	// mountHolder, unless it is nil, returns the result of deferUnmount.
	mountHolder atomic.Pointer[func() io.Closer]
}

// release lets go of the image and the mounts, once the sandbox has ended. It may be called on nil.
func (b *process) release() {
	if b == nil {
		return
	}
	b.image.close()
	if wait := b.mountHolder.Swap(nil); wait != nil {
		if holder := (*wait)(); holder != nil {
			_ = holder.Close()
		}
	}
}

func (b *process) isStarted() bool { return b.exited != nil }

// stderr returns the start of what bubblewrap has written to its stderr.
func (b *process) stderr() string {
	return fmt.Sprintf("%.2000s", readText(b.dir.path(stderrFile)))
}

// start starts the sandbox, and returns the connection of its first tunnel.
func (p *Provider) start(ctx context.Context, id provider.ID, bwrap *process) (net.Conn, error) {
	r, err := bwrap.dir.loadRecord()
	if err != nil {
		return nil, err
	}
	files := &inheritedFiles{}
	defer files.close()
	argsPipe, err := files.open(ctx, bwrap.dir)
	if err != nil {
		return nil, fmt.Errorf("start the sandbox: %w", err)
	}
	defer argsPipe.Close()
	rootArgs, err := p.rootArgs(r, bwrap)
	if err != nil {
		return nil, fmt.Errorf("prepare the sandbox's root: %w", err)
	}
	if err := bwrap.dir.clearMountPoints(r); err != nil {
		return nil, fmt.Errorf("prepare the sandbox's mount points: %w", err)
	}

	// The connection is made before the guest starts, so the guest sees it end even if we are killed at once.
	conn, err := bwrap.dir.dial()
	if err != nil {
		return nil, err
	}
	unit := newUnitName(id)
	command := p.command(bwrap.program, r, unit, files)
	if err := startWithLimits(command, r); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	bwrap.pid = command.Process.Pid
	bwrap.firstTunnel = conn
	bwrap.exited = make(chan struct{})
	go func() { // This goroutine ends with the sandbox.
		defer close(bwrap.exited)
		_ = command.Wait() // The tunnel reports how the sandbox ended.
	}()
	files.close()

	// Bubblewrap waits for its arguments, so it cannot start a process before the limits apply.
	cgroups, err := finishLimits(ctx, r, bwrap, unit)
	if err != nil {
		_ = command.Process.Kill() // It holds the lock, and may still be waiting for systemd.
		return nil, errors.Join(err, conn.Close())
	}
	// If bubblewrap has already failed, reading from the connection reports why.
	_, _ = argsPipe.WriteString(strings.Join(startArgs(r, bwrap, rootArgs, cgroups), "\x00") + "\x00")
	// A kept sandbox's layer must be unmounted when the sandbox stops, so that it can be mounted again.
	if r.hasLayer() && !r.Keep {
		bwrap.mountHolder.Store(new(inBackground(bwrap.deferUnmount)))
	}
	return &firstConn{UnixConn: conn.(*net.UnixConn), bwrap: bwrap, diagnose: p.diagnose}, nil
}

// command returns the command that runs the guest under bubblewrap, in the systemd scope unit if r needs a scope.
func (p *Provider) command(bubblewrap string, r record, unit string, files *inheritedFiles) *exec.Cmd {
	words := []string{bubblewrap, "--args", strconv.Itoa(argsFD), provider.GuestPath, "serve"}
	if r.Keep {
		words = append(words, "keep")
	}
	if r.Scope {
		systemdRun := p.findProgram("systemd-run", r.mounts())
		words = slices.Concat([]string{systemdRun}, scopeArgs(r.Limits, unit), words)
	}
	command := exec.Command(words[0], words[1:]...) //nolint:noctx // The sandbox may outlive this process.
	command.Dir = "/"
	command.Env = []string{"XDG_RUNTIME_DIR=" + p.options.Env.Get("XDG_RUNTIME_DIR")}
	command.ExtraFiles = files.extraFiles()
	command.Stderr = files.stderr
	// In a session of its own, the sandbox does not get the terminal's signals.
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return command
}

// startArgs returns all of bubblewrap's options: those in the record, and those that depend on this start.
func startArgs(r record, bwrap *process, rootArgs []string, cgroups []cgroup) []string {
	args := slices.Concat(
		[]string{"--clearenv", "--seccomp", strconv.Itoa(seccompFD), "--info-fd", strconv.Itoa(infoFD)},
		rootArgs,
		r.Args,
		lowPortsArgs(r, bwrap.program),
		protectKernelArgs(),
		cgroupMountArgs(cgroups),
	)
	if r.Image == nil {
		sockets := readText("/proc/net/unix")
		args = append(args, hideSocketsArgs(r.Args, sockets, bwrap.dir.path(blankFile), systemDirs())...)
	}
	if r.hasLayer() {
		return args
	}
	return append(args, remountReadOnly, "/")
}
