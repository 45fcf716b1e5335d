package client

import (
	"bytes"
	"context"
	"io"
	"strings"

	"parallel-cc/internal/tunnel"
)

// Upload unpacks a tar archive into dir, which is created if it is missing. The
// files belong to the sandbox's user.
func (c *Client) Upload(ctx context.Context, dir string, archive io.Reader) error {
	return c.do(ctx, callSpec{
		request: tunnel.Request{Upload: &tunnel.Transfer{Path: tunnel.Raw(dir)}},
		input:   archive,
	})
}

// UploadOwned is like Upload, but keeps the owners in the archive. The sandbox must run as root.
func (c *Client) UploadOwned(ctx context.Context, dir string, archive io.Reader) error {
	return c.do(ctx, callSpec{
		request: tunnel.Request{Upload: &tunnel.Transfer{Path: tunnel.Raw(dir), KeepOwners: true}},
		input:   archive,
	})
}

// Download writes a file or directory to archive in tar format. The names of the
// entries start with the base name of path. The archive is untrusted.
func (c *Client) Download(ctx context.Context, path string, archive io.Writer) error {
	return c.do(ctx, callSpec{
		request: tunnel.Request{Download: &tunnel.Transfer{Path: tunnel.Raw(path)}},
		outputs: []io.Writer{archive},
	})
}

// Fetch writes the named files and links below dir to archive in tar format. The archive is untrusted.
func (c *Client) Fetch(ctx context.Context, dir string, names []string, archive io.Writer) error {
	return c.do(ctx, callSpec{
		request: tunnel.Request{Fetch: &tunnel.Transfer{Path: tunnel.Raw(dir)}},
		input:   nulTerminated(names),
		outputs: []io.Writer{archive},
	})
}

// List writes one frame with a tunnel.Entry to listing for every path below dir,
// except the paths in skip. The listing is untrusted.
func (c *Client) List(ctx context.Context, dir string, skip []string, listing io.Writer) error {
	transfer := tunnel.Transfer{Path: tunnel.Raw(dir), Skip: tunnel.Convert[tunnel.Raw](skip)}
	return c.do(ctx, callSpec{
		request: tunnel.Request{List: &transfer},
		outputs: []io.Writer{listing},
	})
}

// Remove deletes the named paths below dir, recursively.
func (c *Client) Remove(ctx context.Context, dir string, names []string) error {
	return c.do(ctx, callSpec{
		request: tunnel.Request{Remove: &tunnel.Transfer{Path: tunnel.Raw(dir)}},
		input:   nulTerminated(names),
	})
}

// Swap applies steps to the paths below dir, as tunnel.Swap describes.
func (c *Client) Swap(ctx context.Context, dir, staging string, steps []tunnel.Step) error {
	var frames bytes.Buffer
	for _, step := range steps {
		if err := tunnel.WriteFrame(&frames, step, tunnel.MaxFrame); err != nil {
			return err
		}
	}
	swap := tunnel.Swap{Dir: tunnel.Raw(dir), Staging: tunnel.Raw(staging), Steps: len(steps)}
	return c.do(ctx, callSpec{request: tunnel.Request{Swap: &swap}, input: &frames})
}

func nulTerminated(names []string) io.Reader {
	var list strings.Builder
	for _, name := range names {
		list.WriteString(name)
		list.WriteByte(0)
	}
	return strings.NewReader(list.String())
}
