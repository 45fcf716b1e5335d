package docker

import (
	"archive/tar"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"

	"parallel-cc/internal/accounts"
	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/provider"
)

// A support directory holds the files that the provider mounts into a container: the guest, the files of /etc that a
// guest without root could not write, and placeholders. It is named after its content, so it never changes.

// supportMountPoint is where a container has the support directory.
const supportMountPoint = provider.PrivateDir + "/bin"

// The entries of a support directory.
const (
	guestFile  = "guest"
	passwdFile = "passwd"
	groupFile  = "group"
	hostsFile  = "hosts"
	// resolverFile points a container that has no network at the guest's resolver.
	resolverFile = "resolv.conf"
	// emptyDir and emptyFile are mounted over paths that the sandbox must not see.
	emptyDir  = "empty"
	emptyFile = "blank"
)

// hostsContent replaces the engine's /etc/hosts, which is empty in a container that has no network.
const hostsContent = "127.0.0.1\tlocalhost " + hostname + "\n::1\tlocalhost ip6-localhost ip6-loopback\n"

// ensureSupportDir returns the resolved path of the support directory for a guest program and a set of accounts.
// It writes the directory if it does not exist.
func ensureSupportDir(cache cacheDir, guest string, users accounts.Files) (string, error) {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q %q",
		filepath.Base(guest), users.Passwd, users.Group, hostsContent, provider.ResolverConfig))
	dir := cache.supportDir(hex.EncodeToString(sum[:12]))
	// The guest is written last, so a directory that has it is complete.
	if !fsutil.Exists(filepath.Join(dir, guestFile)) {
		if err := writeSupportDir(dir, guest, users); err != nil {
			return "", fmt.Errorf("write the sandbox's support files: %w", err)
		}
	}
	return fsutil.Resolve(dir)
}

func writeSupportDir(dir, guest string, users accounts.Files) error {
	empty := filepath.Join(dir, emptyDir)
	if err := os.MkdirAll(empty, 0o700); err != nil {
		return err
	}
	err := errors.Join(
		// Any user in the container must be able to read the directories, whatever the host's umask is.
		os.Chmod(dir, 0o755),
		os.Chmod(empty, 0o755),
		fsutil.WriteOnce(filepath.Join(dir, passwdFile), []byte(users.Passwd), 0o644),
		fsutil.WriteOnce(filepath.Join(dir, groupFile), []byte(users.Group), 0o644),
		fsutil.WriteOnce(filepath.Join(dir, hostsFile), []byte(hostsContent), 0o644),
		fsutil.WriteOnce(filepath.Join(dir, resolverFile), []byte(provider.ResolverConfig), 0o644),
		fsutil.WriteOnce(filepath.Join(dir, emptyFile), nil, 0o644),
	)
	if err != nil {
		return err
	}
	return linkOrCopyProgram(guest, filepath.Join(dir, guestFile))
}

func linkOrCopyProgram(from, to string) error {
	if os.Link(from, to) == nil {
		return nil
	}
	program, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return fsutil.WriteOnce(to, program, 0o755)
}

// supportEntries returns the files of a support directory, named as a container sees them.
// The placeholders are left out, because they only ever cover files of the host.
func supportEntries(dir string) ([]archiveEntry, error) {
	var entries []archiveEntry
	for _, name := range []string{guestFile, passwdFile, groupFile, hostsFile, resolverFile} {
		content, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil {
			return nil, err
		}
		header := tar.Header{Name: archiveName(path.Join(supportMountPoint, name)), Mode: 0o555}
		entries = append(entries, archiveEntry{header: header, content: content})
	}
	return entries, nil
}
