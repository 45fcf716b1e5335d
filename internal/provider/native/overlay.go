//go:build linux && (amd64 || arm64)

package native

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/provider"
)

// overlayCacheFile, in Options.CacheDir, holds the last overlaySupport.
const overlayCacheFile = "overlay-v1.json"

// overlaySupport says whether a sandbox can have a writable layer over its image.
type overlaySupport struct {
	// Host identifies the bubblewrap, the kernel and the file system that were tried.
	Host string `json:"host"`
	// Obstacle is empty if a layer works. Remedy goes with it.
	Obstacle string `json:"obstacle,omitempty"`
	Remedy   string `json:"remedy,omitempty"`
}

func (s overlaySupport) check() provider.Check {
	const name = "writable layer"
	if s.Obstacle == "" {
		return provider.Check{Name: name, Status: provider.OK, Detail: "each sandbox has its own, over the image"}
	}
	return provider.Check{Name: name, Status: provider.Warn, Detail: s.consequence(), Remedy: s.Remedy}
}

func (s overlaySupport) consequence() string {
	return "the image's files are read-only, because " + s.Obstacle + "; commands can write the checkout, HOME and /tmp"
}

// findOverlaySupport tries an overlay in dir, unless the cache has the answer for this host.
func (p *Provider) findOverlaySupport(ctx context.Context, bubblewrap string, dir sandboxDir) (overlaySupport, error) {
	if err := os.MkdirAll(string(dir), 0o700); err != nil {
		return overlaySupport{}, err
	}
	host, err := overlayHost(bubblewrap, string(dir))
	if err != nil {
		return overlaySupport{}, err
	}
	cacheFile := filepath.Join(p.options.CacheDir, overlayCacheFile)
	var support overlaySupport
	if json.Unmarshal([]byte(readText(cacheFile)), &support) == nil && support.Host == host {
		return support, nil
	}
	support, err = p.tryOverlay(ctx, bubblewrap, string(dir))
	if err != nil {
		return overlaySupport{}, err
	}
	support.Host = host
	content, err := json.Marshal(support)
	if err != nil {
		return overlaySupport{}, err
	}
	return support, fsutil.WriteVolatile(cacheFile, content, 0o600)
}

// overlayHost returns overlaySupport.Host. The id of the boot stands for the kernel, and for its modules and settings.
func overlayHost(bubblewrap, dir string) (string, error) {
	var program, directory unix.Stat_t
	if err := errors.Join(unix.Stat(bubblewrap, &program), unix.Stat(dir, &directory)); err != nil {
		return "", err
	}
	boot := readText("/proc/sys/kernel/random/boot_id")
	return fmt.Sprint(boot, " ", program.Dev, program.Ino, program.Ctim.Nano(), directory.Dev), nil
}

// tryOverlay has bubblewrap mount an overlay whose layer is below parent. It fails if bubblewrap does not work at all,
// because that says nothing about overlays, and may be repaired at any moment.
func (p *Provider) tryOverlay(ctx context.Context, bubblewrap, parent string) (overlaySupport, error) {
	dir, err := os.MkdirTemp(parent, ".overlay-")
	if err != nil {
		return overlaySupport{}, err
	}
	defer fsutil.RemoveAll(dir) //nolint:errcheck // The result stands without the cleanup.
	// Bubblewrap must not meet a link on the way to its mount point.
	dir, err = fsutil.Resolve(dir)
	if err != nil {
		return overlaySupport{}, err
	}
	lower, upper, work := dir+"/lower", dir+"/upper", dir+"/work"
	if err := errors.Join(os.Mkdir(lower, 0o700), os.Mkdir(upper, 0o700), os.Mkdir(work, 0o700)); err != nil {
		return overlaySupport{}, err
	}
	args := slices.Concat([]string{"--unshare-user", readOnly, "/", "/"},
		overlayArgs(lower, upper, work, lower), []string{bubblewrap, "--version"})
	output, err := exec.CommandContext(ctx, bubblewrap, args...).CombinedOutput()
	stderr := strings.TrimSpace(string(output))
	const fileSystemRemedy = "use Linux 5.11 or later, and set PARALLEL_CC_HOME to a directory on ext4, XFS or Btrfs"
	switch {
	case ctx.Err() != nil:
		return overlaySupport{}, context.Cause(ctx)
	case err == nil && unix.Setxattr(upper, "user.parallel-cc", []byte("y"), 0) != nil:
		// The kernel mounts such an overlay, but it then cannot replace a directory of the image.
		const obstacle = "the state directory's file system has no extended attributes"
		return overlaySupport{Obstacle: obstacle, Remedy: fileSystemRemedy}, nil
	case err == nil:
		return overlaySupport{}, nil
	case strings.Contains(stderr, "Unknown option"), strings.Contains(stderr, "setuid mode"):
		const obstacle = "this bubblewrap cannot mount an overlay"
		const remedy = "install bubblewrap 0.11 or later, without the setuid bit"
		return overlaySupport{Obstacle: obstacle, Remedy: remedy}, nil
	case strings.Contains(stderr, "overlay mount"):
		const obstacle = "the kernel refuses to mount an overlay in the state directory"
		return overlaySupport{Obstacle: obstacle, Remedy: fileSystemRemedy}, nil
	}
	return overlaySupport{}, p.diagnose(stderr)
}
