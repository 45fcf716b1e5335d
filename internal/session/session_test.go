package session

import (
	"errors"
	"fmt"
	"io/fs"
	"sync"
	"testing"
	"time"

	"parallel-cc/internal/provider"
	"parallel-cc/internal/test/testrig"
)

func TestOnlyTheLockTellsALiveSession(t *testing.T) {
	state := StateDir{Path: t.TempDir()}
	live, err := state.Sessions().Begin(t.Context(), Record{Provider: "docker", Checkout: "/checkout"})
	testrig.Must(t, err)
	_, err = state.Sessions().Claim(live.ID)
	testrig.Equal(t, "claiming a live one is refused", errors.Is(err, ErrBusy), true)

	live.Release()
	dead, err := state.Sessions().Claim(live.ID)
	testrig.Must(t, err)
	testrig.Equal(t, "checkout", dead.Checkout, "/checkout")
	testrig.Must(t, dead.Remove())
	_, err = state.Sessions().Claim(live.ID)
	testrig.Equal(t, "a removed one is absent", errors.Is(err, fs.ErrNotExist), true)
}

func TestBeginSurvivesAnEagerSweep(t *testing.T) {
	state := StateDir{Path: t.TempDir()}
	var sweeper sync.WaitGroup
	stop := make(chan struct{}, 1)
	sweeper.Go(func() {
		for len(stop) == 0 {
			ids, _ := state.Sessions().IDs()
			for _, id := range ids {
				if dead, err := state.Sessions().Claim(id); err == nil {
					_ = dead.Remove()
				}
			}
		}
	})
	defer sweeper.Wait()
	defer func() { stop <- struct{}{} }()
	for range 300 {
		live, err := state.Sessions().Begin(t.Context(), Record{Provider: "docker", Checkout: "/checkout"})
		testrig.Must(t, err)
		testrig.Equal(t, "the record", state.Session(live.ID).ReadRecord().Checkout, "/checkout")
		live.Release()
	}
}

func TestVersion1Opens(t *testing.T) {
	const id provider.ID = "7ab75130-3839-4b54-853a-b0dc83f8abd7"
	state := StateDir{Path: t.TempDir()}
	testrig.Write(t, state.Session(id).Path()+"/session.json", testrig.Read(t, testrig.ModuleRoot(t)+"/testdata/formats/session-v1.json"))
	testrig.Equal(t, "record", fmt.Sprint(state.Session(id).ReadRecord()), fmt.Sprint(Record{
		Version: 1, ID: id, Provider: "docker", Checkout: "/home/dev/project", PID: 4242, CreatedAt: time.Date(2026, 12, 25, 9, 26, 0, 0, time.UTC),
	}))
}
