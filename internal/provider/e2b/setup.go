package e2b

import (
	"context"
	"fmt"
	"strings"

	"parallel-cc/internal/guest/binary"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/provider/remote"
)

// prepareScript runs as root, and prints the user's UID:GID, the machine's architecture and the skipped links.
// Its arguments, from $0, are the user's name, provider.WorkspaceDir, provider.HomeDir and provider.GuestPath,
// followed by those of linkScript.
//
// HomeDir becomes a link to the user's real home directory, because the template keeps its tools there.
// Files that the template has in the workspace are moved aside, or they would be synced as the run's changes.
const prepareScript = `set -e
ids=$(id -u "$0"):$(id -g "$0")
home=$(while IFS=: read -r name _ _ _ _ dir _; do [ "$name" != "$0" ] || echo "$dir"; done </etc/passwd)
[ -z "$(ls -A "$1" 2>/dev/null)" ] || mv "$1" "$1.template"
mkdir -p "$1" "${home:=$2}" "${2%/*}" "${3%/*}"
[ -e "$2" ] || ln -s "$home" "$2"
chown "$ids" "$1" "$home"
` + linkScript + `echo "$ids" "$(uname -m)" $skipped`

// chmodScript lets every user run the guest at $0, by opening it and the two directories above it.
const chmodScript = `chmod 755 "$0" "${0%/*}" "${0%/*/*}"`

// setUp creates a new sandbox's directories and links, runs extraScript as root, and uploads the guest. Of the result,
// it sets only the user and the host paths.
func (s *sandbox) setUp(
	ctx context.Context, guests binary.Store, hostPaths hostPathPlan, extraScript string,
) (provider.Applied, error) {
	if err := s.daemon.awaitHealthy(ctx); err != nil {
		return provider.Applied{}, err
	}
	script := prepareScript + extraScript
	command := []string{"/bin/sh", "-c", script, s.user, provider.WorkspaceDir, provider.HomeDir, provider.GuestPath}
	output, err := s.daemon.run(ctx, "root", append(command, hostPaths.scriptArgs()...)...)
	if err != nil {
		return provider.Applied{}, hint.With(fmt.Errorf("prepare the sandbox for the user %s: %w", s.user, err),
			"check that the E2B template has that user, or choose another with --user")
	}
	ids, rest, _ := strings.Cut(output, " ")
	arch, skipped, _ := strings.Cut(rest, " ")
	guest, err := remote.ReadGuest(ctx, guests, arch)
	if err != nil {
		return provider.Applied{}, err
	}
	if err := s.installGuest(ctx, guest); err != nil {
		return provider.Applied{}, fmt.Errorf("copy the guest (parallel-cc's helper process) into the sandbox: %w", err)
	}
	return provider.Applied{User: ids, HostPaths: hostPaths.result(strings.Fields(skipped))}, nil
}

func (s *sandbox) installGuest(ctx context.Context, guest []byte) error {
	if err := s.daemon.upload(ctx, provider.GuestPath, guest); err != nil {
		return err
	}
	_, err := s.daemon.run(ctx, "root", "/bin/sh", "-c", chmodScript, provider.GuestPath)
	return err
}
