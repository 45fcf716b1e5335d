package batch

import (
	"strings"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

func TestCheckFlags(t *testing.T) {
	t.Parallel()
	multi := FlagValues{Multi: true, MaxConcurrent: 3, OutputDir: "out"}
	for name, c := range map[string]struct {
		given            string
		values           FlagValues
		wantErr, wantLog string
	}{
		"single run":         {},
		"batch":              {given: "task exec", values: multi},
		"no --multi":         {given: "resume exec", wantErr: "--exec can only be used with --multi"},
		"beside a prompt":    {given: "prompt exec", wantLog: "warning: --exec is ignored without --multi\n"},
		"budget is refused":  {given: "prompt-file total-budget", wantErr: "--total-budget can only be used with --multi"},
		"batch and a prompt": {given: "prompt container", values: multi, wantErr: "--prompt-file cannot be used with --multi"},
		"own container":      {given: "container", values: multi, wantErr: "bind cannot be used with --multi"},
		"bind mount":         {values: FlagValues{Multi: true, Workspace: "BIND"}, wantErr: "bind cannot be used with --multi"},
		"terminal":           {values: FlagValues{Multi: true, TTY: "always"}, wantErr: "without a terminal"},
		"no concurrency":     {values: FlagValues{Multi: true}, wantErr: "0 is out of range"},
		"too much":           {values: FlagValues{Multi: true, MaxConcurrent: 1001}, wantErr: "out of range"},
		"blank directory":    {values: FlagValues{Multi: true, MaxConcurrent: 1, OutputDir: " "}, wantErr: "is empty"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var log testLog
			expectError(t, CheckFlags(strings.Fields(c.given), c.values, &log), c.wantErr)
			Equal(t, "the log", log.String(), c.wantLog)
		})
	}
}
