package docker

import (
	"archive/tar"
	"bytes"
	"strings"
)

// archiveEntry is a file or a directory to copy into a container.
type archiveEntry struct {
	// header needs no Size, which is taken from content.
	header  tar.Header
	content []byte
}

// archiveName returns the name of an absolute path in an archive that is extracted at the root.
func archiveName(path string) string { return strings.TrimPrefix(path, "/") }

// makeArchive returns a tar archive. It is kept in memory so that a request that sends it can be retried.
func makeArchive(entries ...archiveEntry) ([]byte, error) {
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	for _, entry := range entries {
		entry.header.Size = int64(len(entry.content))
		if err := writer.WriteHeader(&entry.header); err != nil {
			return nil, err
		}
		if _, err := writer.Write(entry.content); err != nil {
			return nil, err
		}
	}
	if err := writer.Close(); err != nil {
		return nil, err
	}
	return archive.Bytes(), nil
}
