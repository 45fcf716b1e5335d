//go:build linux && (amd64 || arm64)

package rootfs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"syscall"

	"github.com/opencontainers/go-digest"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/hostenv"
	"parallel-cc/internal/provider"
)

// ErrNotStored means that the store does not have an image, and may not pull it.
var ErrNotStored = errors.New("the image is not on this host")

// Store is a directory of unpacked images. Any number of processes may use it at once.
type Store struct {
	// Dir is created when the first image is unpacked.
	Dir string
	// Env locates the user's registry logins, proxies and CA certificates.
	Env hostenv.Env
	Log provider.Log
	// Engine is nil if the host has no container engine.
	Engine Engine

	// Only tests set testLimits and testDial.
	testLimits *limits
	testDial   func(ctx context.Context, network, address string) (net.Conn, error)
}

// Engine is a container engine, as a source of images.
type Engine interface {
	// ImageID returns the engine's id for the image that has the given name or id, and whether it has such an image.
	// After an error the store goes on as if there were no engine.
	ImageID(ctx context.Context, name string) (id string, found bool, err error)
	// Save returns the output of `docker save` for an id from ImageID. Reading it must fail once ctx has ended.
	Save(ctx context.Context, id string) (io.ReadCloser, error)
}

// Image is an unpacked image.
type Image struct {
	// ID is the digest of the image's configuration, as sha256:HEX.
	ID string
	// Root is the image's tree, which must not be changed. Any path in it may be a symbolic link to anywhere.
	Root string
	// Env holds entries of the form NAME=VALUE.
	Env []string
	// Volumes holds clean, absolute paths in sorted order.
	Volumes    []string
	User       string
	WorkingDir string
	Labels     map[string]string
	// Size is the disk space that the tree takes, in bytes.
	Size int64
	// Names holds the names that stand for the image. Only List and Prune set it.
	Names []string
}

func (s Store) unpackedDir() string              { return filepath.Join(s.Dir, "unpacked") }
func (s Store) imageDir(id digest.Digest) string { return filepath.Join(s.unpackedDir(), id.Encoded()) }
func (s Store) namesDir() string                 { return filepath.Join(s.Dir, "names") }
func (s Store) workDir() string                  { return filepath.Join(s.Dir, "work") }

// create makes the store's directories.
func (s Store) create() error {
	if err := os.MkdirAll(s.Dir, 0o700); err != nil {
		return err
	}
	if err := s.makePrivate(); err != nil {
		return err
	}
	return errors.Join(os.MkdirAll(s.unpackedDir(), 0o700), os.MkdirAll(s.workDir(), 0o700))
}

// makePrivate closes the store's directory to other users, if it exists. The files of an image keep their modes, and
// some are writable by everyone, so the directories above them are all that protects them.
func (s Store) makePrivate() error {
	info, err := os.Stat(s.Dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	if stat, ok := info.Sys().(*syscall.Stat_t); ok && int(stat.Uid) != os.Geteuid() {
		return hint.New(fmt.Sprintf("the store of images %s belongs to another user (uid %d)", s.Dir, stat.Uid),
			"run as that user, or set PARALLEL_CC_HOME to a directory of your own")
	}
	if info.Mode().Perm() == 0o700 {
		return nil
	}
	return os.Chmod(s.Dir, 0o700)
}
