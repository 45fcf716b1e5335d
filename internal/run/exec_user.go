package run

import (
	"context"
	"fmt"
	"strings"

	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/sandbox"
)

// checkExecUser refuses an exec whose --user is not the sandbox's own user. Nothing in a sandbox can change its user,
// and a root that the engine started there would have none of the capabilities that a package manager needs.
func checkExecUser(ctx context.Context, options CommandOptions, handle *sandbox.Handle) error {
	if !options.Given.Has("user") {
		return nil
	}
	wanted := options.Config.Sandbox.User
	if handle.Kept != nil {
		isSame, err := isSandboxUser(ctx, handle, wanted)
		if isSame || err != nil {
			return err
		}
	}
	return hint.New(
		fmt.Sprintf("cannot run as %s: every command runs as the user that its sandbox was created with", wanted),
		fmt.Sprintf("create a sandbox for that user with `parallel-cc sandbox-run --keep --user %s`, and --allow-host "+
			"for a package mirror; to have packages in every sandbox, install them in an image and use --image",
			hint.ShellQuote(wanted)))
}

// isSandboxUser reports whether USER[:GROUP] means the user of a kept sandbox.
func isSandboxUser(ctx context.Context, handle *sandbox.Handle, wanted string) (bool, error) {
	guest, err := handle.Connect(ctx)
	if err != nil {
		return false, err
	}
	defer guest.Close()
	user, group, hasGroup := strings.Cut(wanted, ":")
	uid, gid, _ := strings.Cut(handle.Kept.User, ":")
	if !isAccount(ctx, guest, "/etc/passwd", user, uid) {
		return false, nil
	}
	return !hasGroup || isAccount(ctx, guest, "/etc/group", group, gid), nil
}

// isAccount reports whether name is id, or has that id in one of the sandbox's account files.
func isAccount(ctx context.Context, guest *client.Client, file, name, id string) bool {
	const maxSize, idField = 1 << 20, 2
	if name == id {
		return true
	}
	content, _ := guest.Get(ctx, file, maxSize) // A file that cannot be read names nobody.
	for line := range strings.Lines(string(content)) {
		if fields := strings.Split(line, ":"); len(fields) > idField && fields[0] == name {
			return fields[idField] == id
		}
	}
	return false
}
