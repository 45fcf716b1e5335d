package docker

import (
	"slices"
	"strings"

	"parallel-cc/internal/provider"
)

// isMountRefusal reports whether a request to create or start a container failed because the engine cannot see a path
// of the host. Engines have no error code for that. Which of the two requests fails, and the letter case of the
// message, differ between versions.
func isMountRefusal(err error) bool {
	if err == nil {
		return false
	}
	phrases := []string{
		// Docker Desktop on macOS and Linux does not share the path.
		"mounts denied",
		// Docker Desktop on Hyper-V asked the user to share the path.
		"user declined directory sharing",
		// Docker Engine runs on another machine or in a virtual one.
		"bind source path does not exist",
		// Podman lacks the path, and could not create it.
		"making volume mountpoint",
		// The engine has mounted a directory of its own that has the same path as the support directory.
		provider.GuestPath + ": no such file",
	}
	message := strings.ToLower(err.Error())
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(message, phrase) })
}

// mountRefusalError turns an error that isMountRefusal accepts into one that makes a run fall back to a copy.
func mountRefusalError(err error) error {
	message := strings.TrimPrefix(err.Error(), "Error response from daemon: ")
	return bindUnavailableError(strings.Join(strings.Fields(message), " "))
}
