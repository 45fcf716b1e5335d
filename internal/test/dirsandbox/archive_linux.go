package dirsandbox

import (
	"archive/tar"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"time"
)

// Upload unpacks a tar archive in dir, which is created if it is missing.
func (s Sandbox) Upload(_ context.Context, dir string, archive io.Reader) error {
	dir = filepath.Join(s.Root, dir)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	reader := tar.NewReader(archive)
	for {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if err := unpack(root, header, reader); err != nil {
			return err
		}
	}
}

func unpack(root *os.Root, header *tar.Header, content io.Reader) error {
	name := header.Name
	mode := header.FileInfo().Mode().Perm()
	if err := root.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return err
	}
	switch header.Typeflag {
	case tar.TypeDir:
		return errors.Join(root.MkdirAll(name, mode), root.Chmod(name, mode))
	case tar.TypeSymlink:
		return root.Symlink(header.Linkname, name)
	case tar.TypeLink:
		return root.Link(header.Linkname, name)
	}
	data, err := io.ReadAll(content)
	if err != nil {
		return err
	}
	if err := root.WriteFile(name, data, mode); err != nil {
		return err
	}
	return errors.Join(root.Chmod(name, mode), root.Chtimes(name, time.Time{}, header.ModTime))
}

// Fetch writes the named files and symbolic links of dir as a tar archive.
func (s Sandbox) Fetch(_ context.Context, dir string, names []string, archive io.Writer) error {
	writer := tar.NewWriter(archive)
	for _, name := range names {
		if err := pack(writer, filepath.Join(s.Root, dir, name), name); err != nil {
			return err
		}
	}
	return writer.Close()
}

func pack(writer *tar.Writer, file, name string) error {
	info, err := os.Lstat(file)
	if err != nil {
		return err
	}
	header := &tar.Header{Name: name, Mode: int64(info.Mode().Perm()), ModTime: info.ModTime(), Format: tar.FormatPAX}
	if target, err := os.Readlink(file); err == nil {
		header.Typeflag = tar.TypeSymlink
		header.Linkname = target
		return writer.WriteHeader(header)
	}
	content, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	header.Size = int64(len(content))
	if err := writer.WriteHeader(header); err != nil {
		return err
	}
	_, err = writer.Write(content)
	return err
}
