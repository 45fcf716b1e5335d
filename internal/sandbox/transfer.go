package sandbox

import (
	"context"
	"io"
	"strings"

	"parallel-cc/internal/tunnel"
)

// Upload streams a tar archive into dir, which is made if it is missing. The
// files belong to the sandbox's user.
func (s *Sandbox) Upload(ctx context.Context, dir string, archive io.Reader) error {
	return s.carryOut(ctx, exchange{
		request: tunnel.Request{Upload: &tunnel.Transfer{Path: tunnel.Raw(dir)}},
		input:   archive,
	})
}

// Download streams a file or directory out as a tar archive, whose entries
// start with the base name of path. The archive is untrusted.
func (s *Sandbox) Download(ctx context.Context, path string, archive io.Writer) error {
	return s.carryOut(ctx, exchange{
		request: tunnel.Request{Download: &tunnel.Transfer{Path: tunnel.Raw(path)}},
		outputs: []io.Writer{archive},
	})
}

// Fetch streams the named files and links below dir out as a tar archive,
// which is untrusted.
func (s *Sandbox) Fetch(ctx context.Context, dir string, names []string, archive io.Writer) error {
	var input strings.Builder
	for _, name := range names {
		input.WriteString(name + "\x00")
	}
	return s.carryOut(ctx, exchange{
		request: tunnel.Request{Fetch: &tunnel.Transfer{Path: tunnel.Raw(dir)}},
		input:   strings.NewReader(input.String()),
		outputs: []io.Writer{archive},
	})
}

// List streams out a frame of tunnel.Entry for all that is below dir, but for
// the paths in skip. The listing is untrusted.
func (s *Sandbox) List(ctx context.Context, dir string, skip []string, listing io.Writer) error {
	return s.carryOut(ctx, exchange{
		request: tunnel.Request{List: &tunnel.Transfer{Path: tunnel.Raw(dir), Skip: tunnel.Convert[tunnel.Raw](skip)}},
		outputs: []io.Writer{listing},
	})
}
