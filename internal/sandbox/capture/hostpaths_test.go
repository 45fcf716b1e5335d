package capture

import (
	"strings"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

func TestAnImageGetsNoHostPath(t *testing.T) {
	t.Parallel()
	written := strings.Fields("/home /home/me /home/me/app /home/other /Users /Users/me /Users/me/lib /usr/bin/tool")
	kept := withoutLocations(written, []string{"/home/me/app", "/Users/me/lib"})
	Equal(t, "the paths", strings.Join(kept, " "), "/home /home/other /usr/bin/tool")
}
