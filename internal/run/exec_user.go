package run

import (
	"fmt"
	"strings"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/sandbox"
)

// checkExecUser refuses an exec whose --user is not the sandbox's own user. Nothing in a sandbox can change its user,
// and a root that the engine started there would have none of the capabilities that a package manager needs.
func checkExecUser(options CommandOptions, handle *sandbox.Handle) error {
	if !options.Given.Has("user") {
		return nil
	}
	wanted := options.Config.Sandbox.User
	if handle.Kept != nil && isSameUser(wanted, handle.Kept.User) {
		return nil
	}
	return hint.New(
		fmt.Sprintf("cannot run as %s: every command runs as the user that its sandbox was created with", wanted),
		fmt.Sprintf("create a sandbox for that user with `parallel-cc sandbox-run --keep --user %s`, and --allow-host "+
			"for a package mirror; to have packages in every sandbox, install them in an image and use --image",
			hint.ShellQuote(wanted)))
}

// isSameUser reports whether USER[:GROUP] is known to mean the user of a sandbox. Of the names, only root's is known.
func isSameUser(wanted, actual string) bool {
	wantedUser, wantedGroup, hasGroup := strings.Cut(wanted, ":")
	actualUser, actualGroup, _ := strings.Cut(actual, ":")
	matches := func(wanted, actual string) bool { return wanted == actual || (wanted == "root" && actual == "0") }
	return matches(wantedUser, actualUser) && (!hasGroup || matches(wantedGroup, actualGroup))
}
