package docker

import (
	"context"
	"fmt"
	"strings"

	"github.com/docker/docker/api/types/versions"
)

// firstDesktopWithOwnIDs is the first release of Docker Desktop for Linux in which the user's files do not belong to
// root inside a container.
const firstDesktopWithOwnIDs = "4.35"

// isDesktopForLinux reports whether the engine runs in the virtual machine of Docker Desktop for Linux. A Linux host
// that has the engine's own kernel is instead WSL, or a container on another edition of Docker Desktop.
func (info engineInfo) isDesktopForLinux(m Machine, at endpoint) bool {
	return info.Desktop && m.OS == "linux" && !m.inWSL() && at.scheme == "unix" && info.Kernel != m.Kernel
}

// desktopSharesFilesAsRoot reports whether Docker Desktop for Linux is a release that maps the user to root in the
// files that it shares. Only the version request names the release.
func desktopSharesFilesAsRoot(ctx context.Context, api *apiClient) (bool, error) {
	version, err := callForResult(ctx, api, api.sdk.ServerVersion)
	if err != nil {
		return false, fmt.Errorf("get the version of Docker Desktop: %w", err)
	}
	// The name has the form "Docker Desktop 4.34.3 (170107)".
	rest, named := strings.CutPrefix(version.Platform.Name, "Docker Desktop ")
	release, _, _ := strings.Cut(rest, " ")
	return named && versions.LessThan(release, firstDesktopWithOwnIDs), nil
}
