package supervise

import (
	"strings"
	"testing"

	"parallel-cc/internal/guest/client"
	. "parallel-cc/internal/test/testrig"
)

func TestTooLongErrorNamesThePart(t *testing.T) {
	t.Parallel()
	huge := strings.Repeat("v", 200<<10)
	for want, command := range map[string]client.Command{
		"argument 2 is 200KiB long":               {Args: []string{"echo", "a", huge}},
		"the environment variable BIG is 200KiB":  {Env: []string{"A=1", "BIG=" + huge}},
		"its arguments and environment variables": {Args: []string{"echo", huge[:maxExecString-1]}},
	} {
		message := tooLongError(command).Error()
		Contains(t, message, want)
		Equal(t, "the value shows", strings.Contains(message, "vv"), false)
	}
}
