package transfer

import (
	"context"
	"fmt"
	"io"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/tunnel"
)

// maxListingBytes limits the total length of the paths and stamps in a listing, which the host keeps in memory.
const maxListingBytes = 256 << 20

// ListStamps returns the stamp of everything but directories below dir in the sandbox, by path. The paths in skip are
// left out.
func ListStamps(ctx context.Context, sandbox Box, dir string, skip []string) (map[string]string, error) {
	stamps := map[string]string{}
	err := listFiles(ctx, sandbox, dir, skip, func(listed tunnel.Entry) error {
		if listed.Kind != tunnel.Directory {
			stamps[string(listed.Path)] = listed.Stamp
		}
		return nil
	})
	return stamps, err
}

// listFiles calls handle for each file below a directory of the sandbox. It fails if a path is not clean and relative,
// or if the listing is too large.
func listFiles(ctx context.Context, sandbox Box, dir string, skip []string, handle func(tunnel.Entry) error) error {
	return pipe(
		func(w io.Writer) error { return sandbox.List(ctx, dir, skip, w) },
		func(r io.Reader) error { return readListing(r, handle) })
}

func readListing(r io.Reader, handle func(tunnel.Entry) error) error {
	frames := buffered(r)
	var entries, bytes int
	for {
		// Only a bare io.EOF ends the listing. An error that wraps io.EOF comes from a broken tunnel.
		if _, err := frames.Peek(1); err == io.EOF {
			return nil
		}
		entry, err := tunnel.ReadFrame[tunnel.Entry](frames, tunnel.MaxFrame)
		if err != nil {
			return err
		}
		entries++
		bytes += len(entry.Path) + len(entry.Stamp)
		if entries > MaxEntries || bytes > maxListingBytes {
			return fmt.Errorf("the sandbox's workspace is over the limit of %d files", MaxEntries)
		}
		if !fsutil.IsPlainPath(string(entry.Path)) {
			return unusableNameError(string(entry.Path))
		}
		if err := handle(entry); err != nil {
			return err
		}
	}
}
