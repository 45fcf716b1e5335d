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
	"parallel-cc/internal/hostenv"
	"parallel-cc/internal/provider"
)

// HomeVariable is the environment variable that overrides the path of the state directory.
const HomeVariable = "PARALLEL_CC_HOME"

// defaultName is the name of the state directory in the user's home directory.
const defaultName = ".parallel-cc"

// StateDir is the directory in which parallel-cc keeps a user's state. Only Prepare and Index.Begin create it.
type StateDir struct{ Path string }

// Locate returns the user's state directory, which need not exist. It refuses a directory that others can write to.
func Locate(env hostenv.Env) (StateDir, error) {
	dir := env.Get(HomeVariable)
	if dir == "" {
		home := env.Get(hostenv.HomeVariable())
		if home == "" {
			return StateDir{}, hint.New("cannot find the state directory: $"+hostenv.HomeVariable()+" is not set",
				"set "+hostenv.HomeVariable()+" or "+HomeVariable)
		}
		dir = filepath.Join(home, defaultName)
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return StateDir{}, err
	}
	return StateDir{Path: dir}, refuseShared(dir)
}

// Prepare creates the directory, and makes it private to the user.
func (s StateDir) Prepare() error {
	if err := os.MkdirAll(s.Path, 0o700); err != nil {
		return prepareError(err)
	}
	// Another user may have created the directory since Locate checked it.
	if err := refuseShared(s.Path); err != nil {
		return err
	}
	if err := makePrivate(s.Path); err != nil {
		return prepareError(err)
	}
	if err := os.MkdirAll(s.Sessions().path(), 0o700); err != nil {
		return prepareError(err)
	}
	if fsutil.Exists(s.seedFile()) {
		return nil
	}
	if err := fsutil.WriteOnce(s.seedFile(), []byte(rand.Text()+"\n"), 0o600); err != nil {
		return prepareError(err)
	}
	return nil
}

func prepareError(err error) error {
	return hint.With(fmt.Errorf("prepare the state directory: %w", err),
		"make it writable, or set "+HomeVariable+" to a writable directory")
}

// seedFile holds the random part of OwnerLabel.
func (s StateDir) seedFile() string { return s.join("owner") }

// OwnerLabel returns the label that marks a sandbox as belonging to this directory, or "" if the directory has never
// been prepared. The label depends on the directory's path, because a copy of the directory holds no locks, and would
// otherwise remove the original's live sandboxes as leftovers.
func (s StateDir) OwnerLabel() (string, error) {
	seed, err := os.ReadFile(s.seedFile())
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	dir, err := fsutil.Resolve(s.Path)
	if err != nil {
		return "", err
	}
	return digest(string(seed) + dir), nil
}

// RemoveTemporaryFiles deletes the half-written files of processes that were killed. It skips the sessions, whose
// temporary files are deleted with them, and every directory that a sandbox can write to.
func (s StateDir) RemoveTemporaryFiles() {
	patterns := []string{
		".", "caches", "caches/*", "guests", "guests/*", "providers/*/*", "providers/*/support/*", "templates", "trust",
	}
	for _, pattern := range patterns {
		fsutil.RemoveAbandoned(s.Path, pattern)
	}
}

// Sessions returns the index of all sessions.
func (s StateDir) Sessions() Index { return Index{state: s} }

// Session returns the files of one session, which need not exist.
func (s StateDir) Session(id provider.ID) Dir { return Dir{id: id, state: s} }

// History returns the records of finished runs.
func (s StateDir) History() History { return History{state: s} }

// Caches returns the build and package caches of the user's checkouts.
func (s StateDir) Caches() Caches { return Caches{path: s.join("caches")} }

// ProviderDir returns a provider's own directory for files that the provider can create again.
func (s StateDir) ProviderDir(name string) string { return s.join("providers", name) }

// SandboxDir returns the directory in which a provider keeps its sandboxes' files, which may hold the user's changes.
func (s StateDir) SandboxDir(name string) string { return s.join("sandboxes", name) }

// PoolDir returns the directory that holds the sockets of warm sandboxes.
func (s StateDir) PoolDir() string { return s.join("spares") }

// GuestDir returns the directory that holds the guest programs.
func (s StateDir) GuestDir() string { return s.join("guests") }

// SpendDir returns the directory that holds the spend ledger.
func (s StateDir) SpendDir() string { return s.join("spend") }

// TemplateDir returns the directory that holds the user's templates.
func (s StateDir) TemplateDir() string { return s.join("templates") }

// LockFile returns the file to lock for exclusive use of a resource, such as the path of a repository.
func (s StateDir) LockFile(resource string) string { return s.join("locks", digest(resource)) }

func (s StateDir) join(elements ...string) string {
	return filepath.Join(s.Path, filepath.Join(elements...))
}

// digest returns a short hash of text that is safe in a file name or a label.
func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:12])
}
