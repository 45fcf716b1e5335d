package session

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/test/testrig"
)

func beginForHosts(t *testing.T) Dir {
	live, err := StateDir{Path: t.TempDir()}.Sessions().Begin(t.Context(), Record{Provider: "docker"})
	testrig.Must(t, err)
	t.Cleanup(live.Release)
	return live.Dir
}

func TestAddHostsWaitsForEveryWatcher(t *testing.T) {
	t.Parallel()
	dir := beginForHosts(t)
	testrig.Write(t, dir.file(addedHostsName), testrig.Read(t, testrig.ModuleRoot(t)+"/testdata/formats/added-hosts-v1.json"))
	var seen [2]atomic.Pointer[string]
	for i := range seen {
		stop, err := dir.WatchAddedHosts(t.Context(), func(_ context.Context, hosts []string) error {
			seen[i].Store(new(strings.Join(hosts, " ")))
			return nil
		})
		testrig.Must(t, err)
		defer stop()
		testrig.Equal(t, "the hosts at the start", *seen[i].Load(), "example.com localhost:5432=18432")
	}
	testrig.Must(t, dir.AddHosts(t.Context(), []string{"new.test", "example.com"}))
	for i := range seen {
		testrig.Equal(t, "the hosts after the update", *seen[i].Load(), "localhost:5432=18432 new.test example.com")
	}
}

func TestRefusedHostsAreNotStored(t *testing.T) {
	t.Parallel()
	dir := beginForHosts(t)
	stop, err := dir.WatchAddedHosts(t.Context(), func(_ context.Context, hosts []string) error {
		if slices.Contains(hosts, "bad.test") {
			return hint.New("it is bad", "use another")
		}
		return nil
	})
	testrig.Must(t, err)
	testrig.Equal(t, "the hint", hint.Of(dir.AddHosts(t.Context(), []string{"bad.test"})), "use another")
	testrig.Must(t, dir.AddHosts(t.Context(), []string{"good.test"}))
	stop()
	testrig.Equal(t, "a watcher remains", dir.HasHostWatcher(), false)
	hosts, err := dir.AddedHosts()
	testrig.Must(t, err)
	testrig.Equal(t, "the stored hosts", strings.Join(hosts, " "), "good.test")
}
