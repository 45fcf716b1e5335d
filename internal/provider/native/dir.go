//go:build linux && (amd64 || arm64)

package native

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	"golang.org/x/sys/unix"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/provider"
)

// sandboxDir is the host directory that holds one sandbox's files.
type sandboxDir string

// The entries of a sandboxDir.
const (
	recordFile = "sandbox.json"
	// The sandbox's init process holds lockFile for as long as it runs.
	lockFile = "lock"
	// The guest accepts tunnels on socketFile.
	socketFile = "socket"
	// Bubblewrap writes the pid of init to infoFile. The file exists once the sandbox has been started.
	infoFile   = "info.json"
	stderrFile = "stderr"
	// blankFile is empty, and is mounted over the files that the sandbox must not see.
	blankFile    = "blank"
	passwdFile   = "passwd"
	groupFile    = "group"
	imageEnvFile = "image.env"
	zonesDir     = "zoneinfo"
	homeDir      = "home"
	tmpDir       = "tmp"
	varTmpDir    = "var-tmp"
	workspaceDir = "workspace"
)

// pollInterval is the pause between checks for a change that the kernel makes within milliseconds.
const pollInterval = time.Millisecond

func (d sandboxDir) path(name string) string { return filepath.Join(string(d), name) }

// ownDirs returns the directories that the sandbox may have mounted, and can write.
func (d sandboxDir) ownDirs() []string {
	return []string{d.path(homeDir), d.path(tmpDir), d.path(varTmpDir), d.path(zonesDir), d.path(workspaceDir)}
}

// lock takes the lock that init inherits. It tries for a second, because isRunning holds the lock briefly.
func (d sandboxDir) lock(ctx context.Context) (*os.File, error) {
	file, err := os.OpenFile(d.path(lockFile), os.O_RDONLY|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	tryLock := func() (*os.File, error) {
		if unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB) != nil {
			return nil, errors.New("it is already running")
		}
		return file, nil
	}
	locked, err := backoff.Retry(ctx, tryLock,
		backoff.WithBackOff(backoff.NewConstantBackOff(pollInterval)), backoff.WithMaxElapsedTime(time.Second))
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return locked, nil
}

// isRunning reports whether the sandbox's init process holds the lock.
func (d sandboxDir) isRunning() bool {
	lock, err := os.Open(d.path(lockFile))
	if err != nil {
		return false
	}
	defer lock.Close()
	return errors.Is(unix.Flock(int(lock.Fd()), unix.LOCK_SH|unix.LOCK_NB), unix.EWOULDBLOCK)
}

// initPID returns the host's pid for the sandbox's init process, and false if bubblewrap has not yet written it.
func (d sandboxDir) initPID() (int, bool) {
	var info struct {
		PID int `json:"child-pid"`
	}
	err := json.Unmarshal([]byte(readText(d.path(infoFile))), &info)
	return info.PID, err == nil && info.PID > 1
}

// listen replaces the sandbox's socket, and returns the listener as a file for the guest to inherit.
func (d sandboxDir) listen() (*os.File, error) {
	if err := fsutil.RemoveAll(d.path(socketFile)); err != nil {
		return nil, err
	}
	var file *os.File
	err := fsutil.WithSocket(string(d), socketFile, func(address *net.UnixAddr) error {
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

// dial connects to the sandbox's socket.
func (d sandboxDir) dial() (net.Conn, error) {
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

// readText returns a file's content without surrounding white space, or "" if the file cannot be read.
func readText(file string) string {
	content, _ := os.ReadFile(file)
	return strings.TrimSpace(string(content))
}
