package docker

import (
	"strings"
	"testing"

	"parallel-cc/internal/test/testrig"
)

func TestFailureAfterStatus200IsReported(t *testing.T) {
	t.Parallel()
	const response = `{"status":"Downloading","id":"a","progressDetail":{"current":1000,"total":4000}}` +
		`{"errorDetail":{"message":"disk full"}}`
	var log testrig.Buffer
	err := followProgress(t.Context(), strings.NewReader(response), &log, nil)
	testrig.Contains(t, messageAndHint(err), "disk full")
	testrig.Contains(t, log.String(), "1kB of 4kB")

	err = followProgress(t.Context(), strings.NewReader(response[:20]), &log, nil)
	testrig.Contains(t, messageAndHint(err), "response ended early")
}
