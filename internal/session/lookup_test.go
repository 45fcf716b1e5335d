package session

import (
	"fmt"
	"testing"

	"parallel-cc/internal/provider"
	. "parallel-cc/internal/test/testrig"
)

func TestLookup(t *testing.T) {
	state := StateDir{Path: t.TempDir()}
	id := func(start string) provider.ID { return provider.ID(start + "-0000-4000-8000-000000000000") }
	write := func(file, name, checkout string, day int, more string) {
		Write(t, file, fmt.Sprintf(`{"version":1,"name":%q,"checkout":%q,"createdAt":"2026-01-%02dT00:00:00Z"%s}`, name, checkout, day, more))
	}
	task := func(batch string, number int) string {
		return `,"labels":` + JSON([]provider.Label{{Key: "batch", Value: string(id(batch))}, {Key: "task", Value: fmt.Sprint(number)}})
	}
	write(state.Session(id("bd37bfa8")).file(recordName), "", "/other", 1, "")
	write(state.Session(id("10000000")).file(recordName), "bd-1", "/here", 2, task("aaaaaaaa", 1))
	write(state.Session(id("20000000")).file(recordName), "bd-1", "/here", 3, task("bbbbbbbb", 1))
	write(state.History().file(id("30000000")), "bd-2", "/here", 4, task("bbbbbbbb", 2))
	write(state.History().file(id("40000000")), "cccccccc-1", "/here", 5, task("cccccccc", 1))
	write(state.Session(id("50000000")).file(recordName), "fix", "/here", 6, "")
	write(state.Session(id("60000000")).file(recordName), "fix", "/other", 7, "")
	write(state.Session(id("70000000")).file(recordName), "web-1", "/here", 8, "")

	for _, c := range []struct {
		word string
		use  Use
		want string
	}{
		{"BD", Destroying, "batch bbbbbbbb 30000000 20000000"},
		{string(id("aaaaaaaa")), Destroying, "batch aaaaaaaa 10000000"},
		{"cccccccc", Destroying, "batch cccccccc 40000000"},
		{"aaaaaaaa", Destroying, "batch aaaaaaaa 10000000"},
		{"aaaa", Destroying, "not found"},
		{"bd-1", Destroying, "run 20000000"},
		{"bd3", Reading, "run bd37bfa8"},
		{"bd3", Changing, "at least 4"},
		{"bd37", Changing, "run bd37bfa8"},
		{"bd37bfa", Destroying, "at least 8"},
		{"bd37bfa8", Destroying, "run bd37bfa8"},
		{"fix", Reading, "run 60000000"},
		{"fix", Destroying, "ambiguous"},
		{"web", Destroying, "not found"},
	} {
		match, err := state.Sessions().Lookup(c.word, c.use)
		var got string
		switch {
		case err != nil:
			got = err.Error()
		case match.Batch == "":
			got = "run " + match.Run.ID.Short()
		default:
			got = "batch " + match.Batch.Short()
			for _, task := range match.Tasks {
				got += " " + task.ID.Short()
			}
		}
		Contains(t, got, c.want)
	}
}
