//go:build linux && (amd64 || arm64)

package native

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/provider"
)

// child is the bubblewrap of a sandbox that this process starts.
type child struct {
	bubblewrap string
	// The rest is set once it has been started.
	dir    dir
	pid    int
	first  io.Closer
	exited chan struct{}
}

func (c *child) complaint() string {
	return fmt.Sprintf("%.2000s", readText(c.dir.file(complaintFile)))
}

// Dial implements provider.Provider.
func (p *Provider) Dial(ctx context.Context, id provider.ID) (io.ReadWriteCloser, error) {
	d, err := p.dirOf(id)
	if err != nil {
		return nil, err
	}
	if c := p.recall(id); c != nil && c.exited == nil {
		conn, err := p.start(ctx, id, c)
		if err != nil {
			return nil, err
		}
		return &firstConn{conn, p, c}, nil
	}
	return d.dial()
}

func (p *Provider) recall(id provider.ID) *child {
	known, _ := p.made.Load(id)
	c, _ := known.(*child)
	return c
}

func (d dir) dial() (net.Conn, error) {
	var conn net.Conn
	err := fsutil.WithSocket(string(d), socketFile, func(address *net.UnixAddr) (err error) {
		conn, err = net.DialUnix("unix", nil, address)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("%w: it is not running", provider.ErrNotFound)
	}
	return conn, nil
}

// The descriptors that bubblewrap is started with. It passes the first two on to the guest.
const (
	listenerFD = 3 + iota
	lockFD
	argsFD
	seccompFD
	infoFD
)

// start returns the first tunnel's connection. That is made before the guest
// is, so the guest sees it end even if we are killed at once.
func (p *Provider) start(ctx context.Context, id provider.ID, c *child) (_ net.Conn, err error) {
	if c.dir, err = p.dirOf(id); err != nil {
		return nil, err
	}
	r, err := c.dir.load()
	if err != nil {
		return nil, err
	}
	files := &inheritance{}
	defer files.close()
	args, err := files.prepare(c.dir)
	if err != nil {
		return nil, fmt.Errorf("start the sandbox: %w", err)
	}
	defer args.Close()
	conn, err := c.dir.dial()
	if err != nil {
		return nil, err
	}

	// A unit's name stays taken for a moment after its end.
	unit := handle(id) + "-" + strings.ToLower(rand.Text()[:4])
	words := []string{c.bubblewrap, "--args", fmt.Sprint(argsFD), provider.GuestPath, "serve"}
	if r.Keep {
		words = append(words, "keep")
	}
	if r.Scope {
		words = slices.Concat([]string{p.find("systemd-run", r.mounts())}, r.Limits.scopeArgs(unit), words)
	}
	command := exec.Command(words[0], words[1:]...) //nolint:noctx // it may outlive us
	command.Dir, command.Env, command.ExtraFiles, command.Stderr = "/", []string{"XDG_RUNTIME_DIR=" + p.options.Getenv("XDG_RUNTIME_DIR")}, files.files[:infoFD-listenerFD+1], files.files[infoFD-listenerFD+1]
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // out of reach of the terminal's signals
	if err := command.Start(); err != nil {
		return nil, errors.Join(fmt.Errorf("start the sandbox: %w", err), conn.Close())
	}
	c.pid, c.first, c.exited = command.Process.Pid, conn, make(chan struct{})
	go func() { // ends with the sandbox
		defer close(c.exited)
		_ = command.Wait() // the tunnel tells of its end
	}()
	files.close()

	// Bubblewrap does nothing until it has its arguments.
	counters, err := r.confine(ctx, c, unit)
	if err != nil {
		_ = command.Process.Kill() // it may still wait for systemd, and it holds the lock
		return nil, errors.Join(err, conn.Close())
	}
	covers := coverSockets(r.Args, readText("/proc/net/unix"), c.dir.file("blank"), systemDirs())
	all := slices.Concat([]string{"--clearenv", "--seccomp", fmt.Sprint(seccompFD), "--info-fd", fmt.Sprint(infoFD)}, r.Args, sealKernel(), covers, counters, []string{"--remount-ro", "/"})
	_, _ = args.WriteString(strings.Join(all, "\x00") + "\x00") // if it has failed, the tunnel says why
	return conn, nil
}

// inheritance holds the files for bubblewrap, in the order of their descriptors, and then its stderr.
type inheritance struct {
	files []*os.File
	err   error
}

func (in *inheritance) add(file *os.File, err error) {
	in.files, in.err = append(in.files, file), errors.Join(in.err, err)
}

func (in *inheritance) close() {
	for _, file := range in.files {
		_ = file.Close()
	}
}

// prepare returns where to write the arguments.
func (in *inheritance) prepare(d dir) (args *os.File, err error) {
	lock, err := os.OpenFile(d.file(lockFile), os.O_RDONLY|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	// Whoever only looks holds it for an instant.
	for deadline := time.Now().Add(time.Second); unix.Flock(int(lock.Fd()), unix.LOCK_EX|unix.LOCK_NB) != nil; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			return nil, errors.Join(errors.New("it is running already"), lock.Close())
		}
	}
	in.add(d.listen())
	in.add(lock, nil)
	argsIn, args, err := os.Pipe()
	in.add(argsIn, err)
	filterIn, filterOut, err := os.Pipe()
	if in.add(filterIn, err); err == nil {
		filter, err := seccompFilter()
		_, writeErr := filterOut.Write(filter)
		in.err = errors.Join(in.err, err, writeErr, filterOut.Close())
	}
	in.add(os.Create(d.file(infoFile)))
	if in.add(os.Create(d.file(complaintFile))); in.err != nil {
		return nil, errors.Join(in.err, args.Close())
	}
	return args, nil
}

func (d dir) listen() (file *os.File, err error) {
	if err := fsutil.RemoveAll(d.file(socketFile)); err != nil {
		return nil, err
	}
	err = fsutil.WithSocket(string(d), socketFile, func(address *net.UnixAddr) error {
		listener, err := net.ListenUnix("unix", address)
		if err != nil {
			return err
		}
		listener.SetUnlinkOnClose(false)
		defer listener.Close()
		file, err = listener.File()
		return err
	})
	return file, err
}

// firstConn explains a sandbox that did not come up.
type firstConn struct {
	net.Conn
	provider *Provider
	child    *child
}

func (f *firstConn) Read(p []byte) (int, error) {
	n, err := f.Conn.Read(p)
	return n, f.explain(err)
}

func (f *firstConn) explain(err error) error {
	if err == nil || errors.Is(err, net.ErrClosed) {
		return err
	}
	select {
	case <-f.child.exited:
	case <-time.After(time.Second):
	}
	if complaint := f.child.complaint(); complaint != "" {
		return f.provider.diagnose(complaint)
	}
	return io.EOF
}
