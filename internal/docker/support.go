package docker

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"parallel-cc/internal/fsutil"
)

// Entries of a support directory that cover what must not be seen.
const (
	emptyDir  = "empty"
	emptyFile = "blank"
)

// hosts stands in for the engine's file, which is empty without a network.
const hosts = "127.0.0.1\tlocalhost " + hostname + "\n::1\tlocalhost ip6-localhost ip6-loopback\n"

// supportFiles returns a directory with the guest and the files of /etc that a
// guest without root cannot write. It is named by its content, and never changes.
func (p *Provider) supportFiles(guest string, users accounts) (string, error) {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q", filepath.Base(guest), users.Passwd, users.Group, hosts))
	dir := filepath.Join(p.options.Dir, "support", hex.EncodeToString(sum[:12]))
	// Written last, so it marks the directory complete.
	program := filepath.Join(dir, "guest")
	if !fsutil.Exists(program) {
		if err := writeSupport(dir, guest, users); err != nil {
			return "", fmt.Errorf("write the sandbox's support files: %w", err)
		}
	}
	return fsutil.Resolve(dir)
}

func writeSupport(dir, guest string, users accounts) error {
	empty := filepath.Join(dir, emptyDir)
	if err := os.MkdirAll(empty, 0o700); err != nil {
		return err
	}
	err := errors.Join(
		os.Chmod(dir, 0o755), os.Chmod(empty, 0o755), // for any user inside, whatever our umask
		fsutil.WriteOnce(filepath.Join(dir, "passwd"), []byte(users.Passwd), 0o644),
		fsutil.WriteOnce(filepath.Join(dir, "group"), []byte(users.Group), 0o644),
		fsutil.WriteOnce(filepath.Join(dir, "hosts"), []byte(hosts), 0o644),
		fsutil.WriteOnce(filepath.Join(dir, emptyFile), nil, 0o644),
	)
	if err != nil || os.Link(guest, filepath.Join(dir, "guest")) == nil {
		return err
	}
	program, err := os.ReadFile(guest)
	if err != nil {
		return err
	}
	return fsutil.WriteOnce(filepath.Join(dir, "guest"), program, 0o755)
}
