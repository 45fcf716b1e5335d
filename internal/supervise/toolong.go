package supervise

import (
	"fmt"
	"slices"
	"strings"

	"github.com/docker/go-units"

	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/tunnel"
)

// maxExecString is the size that one argument, or one NAME=VALUE entry, must stay below on Linux. It is 32 pages, so a
// kernel with pages larger than 4 KiB allows more. That is why the limit is not checked in advance.
const maxExecString = 128 << 10

// isTooLong reports whether the sandbox's kernel refused a command with E2BIG. The guest has no reason code for that.
func isTooLong(failure *tunnel.Failure) bool {
	return failure.Reason == tunnel.NotExecutable && strings.HasSuffix(failure.Message, ": argument list too long")
}

// tooLongError says which part of a command the kernel refused. It quotes no value, because a value may be a secret.
func tooLongError(command client.Command) error {
	const remedy = "put the data in a file in the checkout, or pass it on stdin"
	if part, size, found := findOversizedPart(command); found {
		message := fmt.Sprintf("cannot start the command: %s is %s long, and Linux allows less than %s",
			part, units.BytesSize(float64(size)), units.BytesSize(maxExecString))
		return hint.New(message, remedy)
	}
	return hint.New("cannot start the command: its arguments and environment variables are larger than Linux allows",
		remedy)
}

// findOversizedPart describes the first argument or environment variable that is too long by itself.
func findOversizedPart(command client.Command) (part string, size int, found bool) {
	for i, arg := range command.Args {
		if len(arg) >= maxExecString {
			return fmt.Sprintf("argument %d", i), len(arg), true
		}
	}
	for _, entry := range slices.Concat(command.Env, command.DefaultEnv) {
		if len(entry) >= maxExecString {
			name, _, _ := strings.Cut(entry, "=")
			return fmt.Sprintf("the environment variable %.100s", name), len(entry), true
		}
	}
	return "", 0, false
}
