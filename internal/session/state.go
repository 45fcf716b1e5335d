// Package session keeps the state directory: who owns it, which runs are
// alive, and the caches of each checkout.
package session

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
)

// HomeVariable overrides the place of the state directory.
const HomeVariable = "PARALLEL_CC_HOME"

// defaultName is that of the state directory in the user's home.
const defaultName = ".parallel-cc"

// Store is a state directory. Only Prepare and Begin create it.
type Store struct{ Dir string }

// Locate finds the user's state directory, which need not exist. It refuses one that others can write.
func Locate() (Store, error) {
	dir := os.Getenv(HomeVariable)
	if dir == "" {
		home, err := os.UserHomeDir()
		if err != nil {
			return Store{}, hint.With(fmt.Errorf("find the state directory: %w", err), "set HOME or "+HomeVariable)
		}
		dir = filepath.Join(home, defaultName)
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return Store{}, err
	}
	store := Store{Dir: dir}
	return store, store.refuseShared()
}

// Prepare creates the directory, private to the user.
func (s Store) Prepare() error {
	if err := os.MkdirAll(s.Dir, 0o700); err != nil {
		return cannotPrepare(err)
	}
	if err := s.refuseShared(); err != nil { // another user may have created it since Locate
		return err
	}
	if err := s.makePrivate(); err != nil {
		return cannotPrepare(err)
	}
	if err := os.MkdirAll(s.sessionsDir(), 0o700); err != nil {
		return cannotPrepare(err)
	}
	if err := s.ensureSeed(); err != nil {
		return cannotPrepare(err)
	}
	return nil
}

func cannotPrepare(err error) error {
	return hint.With(fmt.Errorf("prepare the state directory: %w", err), "make it writable, or set "+HomeVariable+" to a directory that is")
}

func (s Store) seedFile() string { return filepath.Join(s.Dir, "owner") }

func (s Store) ensureSeed() error {
	if fsutil.Exists(s.seedFile()) {
		return nil
	}
	return fsutil.WriteOnce(s.seedFile(), []byte(rand.Text()+"\n"), 0o600)
}

// Owner is the mark of this directory on its sandboxes, or "" if it has never
// run one. The path is part of it, since a copy of the directory has no locks
// and would take the original's live runs for dead.
func (s Store) Owner() (string, error) {
	seed, err := os.ReadFile(s.seedFile())
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	dir, err := fsutil.Resolve(s.Dir)
	if err != nil {
		return "", err
	}
	return digest(string(seed) + dir), nil
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:12])
}

// ProviderDir is a back end's own directory, for files that it can make again.
func (s Store) ProviderDir(name string) string { return filepath.Join(s.Dir, "providers", name) }

// SandboxDir is where a back end keeps its sandboxes' own files, which may be work.
func (s Store) SandboxDir(name string) string { return filepath.Join(s.Dir, "sandboxes", name) }

// SpareDir holds the sockets of spare sandboxes.
func (s Store) SpareDir() string { return filepath.Join(s.Dir, "spares") }

// GuestDir holds the guest programs.
func (s Store) GuestDir() string { return filepath.Join(s.Dir, "guests") }

// SpendDir holds the ledger of what agents have cost.
func (s Store) SpendDir() string { return filepath.Join(s.Dir, "spend") }

// LockFile is held while work comes home to the repository or checkout at dir.
func (s Store) LockFile(dir string) string { return filepath.Join(s.Dir, "locks", digest(dir)) }

// TemplateDir holds the user's templates.
func (s Store) TemplateDir() string { return filepath.Join(s.Dir, "templates") }
