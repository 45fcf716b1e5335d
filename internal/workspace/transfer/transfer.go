// Package transfer copies a checkout into a sandbox, and its changes back.
//
// What comes back is untrusted. It is first stored as one flat file of content
// and a list of checked names, so that no path of the sandbox's choosing is
// touched before Apply, which follows no link and enters no .git.
package transfer

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"runtime"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/tunnel"
)

// Limits on a sandbox's workspace, and on what comes back from it.
const (
	MaxEntries = 2_000_000
	MaxBytes   = 32 << 30
)

// formatVersion is that of the files that this package stores.
const formatVersion = 1

// Box is the part of a sandbox that moves files.
type Box interface {
	Upload(ctx context.Context, dir string, archive io.Reader) error
	List(ctx context.Context, dir string, skip []string, listing io.Writer) error
	Fetch(ctx context.Context, dir string, names []string, archive io.Writer) error
	Remove(ctx context.Context, dir string, names []string) error
	Swap(ctx context.Context, dir, staging string, steps []tunnel.Step) error
}

// State is a file as far as it matters here. The zero State is no file.
type State struct {
	Kind tunnel.Kind `json:"kind,omitempty"`
	Mode fs.FileMode `json:"mode,omitempty"`
	// Hash is the SHA-256 of the content, or of a link's target.
	Hash string `json:"hash,omitempty"`
}

func (s State) exists() bool { return s.Kind != "" }

// givesWayTo reports whether cp would put a new file in this one's place.
func (s State) givesWayTo(other State) bool {
	return !s.exists() || (s.Hash != "" && other.Hash != "")
}

// modeOf drops setuid, setgid and the sticky bit.
func modeOf(kind tunnel.Kind, mode fs.FileMode) fs.FileMode {
	if kind == tunnel.Symlink {
		return 0
	}
	return mode.Perm()
}

// hostMode makes everything executable on Windows, which cannot say what is.
func hostMode(info fs.FileInfo) fs.FileMode {
	kind := tunnel.KindOf(info.Mode())
	if runtime.GOOS == "windows" {
		return modeOf(kind, 0o755)
	}
	return modeOf(kind, info.Mode())
}

// stream runs a producer and a consumer side by side. The consumer's error
// explains the producer's, unless the producer failed first.
func stream(produce func(io.Writer) error, consume func(io.Reader) error) error {
	r, w := io.Pipe()
	produced := make(chan error, 1)
	go func() {
		err := produce(w)
		_ = w.CloseWithError(err)
		produced <- err
	}()
	err := consume(r)
	_ = r.CloseWithError(err)
	if producerErr := <-produced; err == nil && !errors.Is(producerErr, io.ErrClosedPipe) {
		return producerErr
	}
	return err
}

type header struct {
	Version int `json:"version"`
}

// saveLines stores a version, and then one JSON line for each item.
func saveLines[T any](path string, items func(yield func(T) bool)) error {
	return fsutil.WriteStream(path, 0o600, func(file io.Writer) error {
		encoder := json.NewEncoder(file)
		err := encoder.Encode(header{formatVersion})
		for item := range items {
			if err == nil {
				err = encoder.Encode(item)
			}
		}
		return err
	})
}

func loadLines[T any](path string, visit func(T)) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	decoder := json.NewDecoder(bufio.NewReader(file))
	var h header
	if err := decoder.Decode(&h); err != nil || h.Version != formatVersion {
		return fmt.Errorf("%s is damaged, or is from a newer parallel-cc", path)
	}
	for decoder.More() {
		var item T
		if err := decoder.Decode(&item); err != nil {
			return fmt.Errorf("%s is damaged: %w", path, err)
		}
		visit(item)
	}
	return nil
}
