//go:build linux && (amd64 || arm64)

package rootfs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/opencontainers/go-digest"

	"parallel-cc/internal/hint"
)

// blobReader downloads a blob. It resumes after a broken connection, and ends with an error if the content is wrong.
type blobReader struct {
	blob descriptor
	// request and retry are those of the repository, with the download's context.
	request func(header http.Header) (*http.Response, error)
	retry   func(attempt func() error) error

	// body is nil while there is no connection.
	body     io.ReadCloser
	offset   int64
	verifier digest.Verifier
}

func (r *repository) openBlob(ctx context.Context, blob descriptor) io.ReadCloser {
	return &blobReader{
		blob: blob,
		request: func(header http.Header) (*http.Response, error) {
			return r.get(ctx, "blobs/"+blob.Digest.String(), header)
		},
		retry:    func(attempt func() error) error { return r.retry(ctx, attempt) },
		verifier: blob.Digest.Verifier(),
	}
}

// Read has its own retries, so a long download survives any number of failures as long as it advances.
func (b *blobReader) Read(data []byte) (int, error) {
	remaining := b.blob.Size - b.offset
	if remaining == 0 {
		if !b.verifier.Verified() {
			return 0, wrongContentError(b.blob.Digest)
		}
		return 0, io.EOF
	}
	data = data[:min(int64(len(data)), remaining)]
	var n int
	err := b.retry(func() (err error) {
		n, err = b.readOnce(data)
		return err
	})
	b.offset += int64(n)
	_, _ = b.verifier.Write(data[:n])
	return n, err
}

// readOnce returns either bytes or an error.
func (b *blobReader) readOnce(data []byte) (int, error) {
	if b.body == nil {
		if err := b.connect(); err != nil {
			return 0, err
		}
	}
	n, err := b.body.Read(data)
	if err == nil {
		return n, nil
	}
	_ = b.Close()
	if n > 0 {
		return n, nil
	}
	if errors.Is(err, io.EOF) {
		return 0, io.ErrUnexpectedEOF
	}
	return 0, err
}

func (b *blobReader) connect() error {
	header := http.Header{}
	if b.offset > 0 {
		header.Set("Range", fmt.Sprintf("bytes=%d-", b.offset))
	}
	response, err := b.request(header)
	if err != nil {
		return err
	}
	if response.StatusCode != http.StatusPartialContent {
		// A registry that ignores ranges sends the blob from its start.
		if _, err := io.CopyN(io.Discard, response.Body, b.offset); err != nil {
			_ = response.Body.Close()
			return err
		}
	}
	b.body = response.Body
	return nil
}

func (b *blobReader) Close() error {
	body := b.body
	if body == nil {
		return nil
	}
	b.body = nil
	return body.Close()
}

func wrongContentError(wanted digest.Digest) error {
	return hint.New("what the registry sent does not have the digest "+wanted.String(),
		"try again; if the error stays, push the image again, or check any proxy on the way to the registry")
}
