//go:build linux && (amd64 || arm64)

package rootfs

import (
	"fmt"
	"time"

	"github.com/docker/go-units"

	"parallel-cc/internal/hint"
)

const (
	maxLayers       = 500
	maxManifestSize = 4 << 20
	maxConfigSize   = 8 << 20
	// maxIndexDepth is how many indexes may lead to a manifest.
	maxIndexDepth = 4
	// maxPathLength is the kernel's limit, for a name in a layer and for the target of a link.
	maxPathLength = 4095
	// maxPathDepth is how many directories may be above an entry.
	maxPathDepth = 256
	// maxZstdWindow bounds the decompressor's memory. It is the most that the zstd program accepts by default.
	maxZstdWindow = 128 << 20
)

// limits holds the limits that tests lower, because reaching them would take too long.
type limits struct {
	// size bounds the bytes of all layers, before and after decompression, and the sizes of all their files.
	size int64
	// entries bounds the entries of all layers, with the directories that they imply.
	entries int64
	// registryStall and engineStall are how long a source may send nothing. Some engines write a whole archive to
	// their disk before they send its first byte.
	registryStall, engineStall time.Duration
	// engineNotice is how long the engine may take to look up an image before the user is told.
	engineNotice time.Duration
	// retryPause is the pause before the first retry. Later ones are longer.
	retryPause time.Duration
}

func (s Store) limits() limits {
	if s.testLimits != nil {
		return *s.testLimits
	}
	return limits{
		size:          128 << 30,
		entries:       4_000_000,
		registryStall: time.Minute,
		engineStall:   30 * time.Minute,
		engineNotice:  3 * time.Second,
		retryPause:    500 * time.Millisecond,
	}
}

// limitError reports that an image exceeds a limit.
func limitError(format string, args ...any) error {
	return hint.New(fmt.Sprintf(format, args...), "use a smaller image, or run this one with --provider docker")
}

func tooLargeError(what string, limit int64) error {
	return limitError("%s is larger than the limit of %s", what, units.BytesSize(float64(limit)))
}

// byteBudget is a writer that counts bytes, and fails once they exceed the limit on an image's size.
type byteBudget struct{ limit, used int64 }

func (b *byteBudget) spend(size int64) error {
	if size < 0 || size > b.limit-b.used {
		return tooLargeError("the image", b.limit)
	}
	b.used += size
	return nil
}

func (b *byteBudget) Write(data []byte) (int, error) {
	if err := b.spend(int64(len(data))); err != nil {
		return 0, err
	}
	return len(data), nil
}
