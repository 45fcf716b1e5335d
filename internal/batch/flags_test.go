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
		"no --multi":         {given: "resume exec", wantErr: "--exec is for a batch"},
		"beside a prompt":    {given: "prompt exec", wantLog: "warning: --exec counts only with --multi\n"},
		"budget is refused":  {given: "prompt-file total-budget", wantErr: "--total-budget is for a batch"},
		"batch and a prompt": {given: "prompt container", values: multi, wantErr: "no prompt"},
		"own container":      {given: "container", values: multi, wantErr: "of its own"},
		"bind mount":         {values: FlagValues{Multi: true, Workspace: "BIND"}, wantErr: "of its own"},
		"terminal":           {values: FlagValues{Multi: true, TTY: "always"}, wantErr: "no terminal"},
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
