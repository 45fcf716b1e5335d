package sandbox

import (
	"context"
	"io"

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
