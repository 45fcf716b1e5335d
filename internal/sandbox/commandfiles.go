package sandbox

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/rand"
	"path"
	"strings"
	"time"

	"parallel-cc/internal/provider"
	"parallel-cc/internal/tunnel"
)

// SingleCommandDir holds a command's files in a sandbox that runs only one command.
const SingleCommandDir = provider.RuntimeDir + "/command"

// CommandFile is a file that one command needs.
type CommandFile struct {
	Name    string
	Mode    int64
	Content []byte
}

// PutCommandFiles puts files into a directory that lasts until this process disconnects, and returns that directory.
func (s *Sandbox) PutCommandFiles(ctx context.Context, files []CommandFile) (string, error) {
	dir, err := s.reserveCommandDir(ctx)
	if err != nil {
		return "", err
	}
	var content bytes.Buffer
	archive := tar.NewWriter(&content)
	for _, file := range files {
		header := &tar.Header{Name: file.Name, Mode: file.Mode, Size: int64(len(file.Content)), ModTime: time.Now()}
		if err := archive.WriteHeader(header); err != nil {
			return "", err
		}
		if _, err := archive.Write(file.Content); err != nil {
			return "", err
		}
	}
	if err := archive.Close(); err != nil {
		return "", err
	}
	return dir, s.guest.Upload(ctx, dir, &content)
}

// reserveCommandDir chooses the directory, and has the guest delete it if the sandbox may outlive this process.
func (s *Sandbox) reserveCommandDir(ctx context.Context) (string, error) {
	name := "command-" + strings.ToLower(rand.Text()[:8])
	var dir string
	switch {
	case s.IsUsersContainer(): // The directory that could take the guest can take other programs too.
		dir = path.Join(path.Dir(s.applied.Guest), "parallel-cc-"+name)
	case s.role.isShared() || s.role.attached:
		dir = path.Join(provider.RuntimeDir, name)
	default: // The directory may be on PATH, and a PATH that changes with each run would defeat some build caches.
		return SingleCommandDir, nil
	}
	return dir, s.guest.Lease(ctx, tunnel.Lease{TempPath: tunnel.Raw(dir)})
}
