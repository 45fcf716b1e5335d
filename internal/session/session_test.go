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
	store := Store{Dir: t.TempDir()}
	live, err := store.Begin(t.Context(), Record{Provider: "docker", Checkout: "/checkout"})
	testrig.Must(t, err)
	_, err = store.Claim(live.ID)
	testrig.Equal(t, "claiming a live one is refused", errors.Is(err, ErrBusy), true)

	live.Release()
	dead, err := store.Claim(live.ID)
	testrig.Must(t, err)
	testrig.Equal(t, "checkout", dead.Checkout, "/checkout")
	testrig.Must(t, dead.Remove())
	_, err = store.Claim(live.ID)
	testrig.Equal(t, "a removed one is absent", errors.Is(err, fs.ErrNotExist), true)
}

func TestBeginSurvivesAnEagerSweep(t *testing.T) {
	store := Store{Dir: t.TempDir()}
	var sweeper sync.WaitGroup
	stop := make(chan struct{}, 1)
	sweeper.Go(func() {
		for len(stop) == 0 {
			ids, _ := store.List()
			for _, id := range ids {
				if dead, err := store.Claim(id); err == nil {
					_ = dead.Remove()
				}
			}
		}
	})
	defer sweeper.Wait()
	defer func() { stop <- struct{}{} }()
	for range 300 {
		live, err := store.Begin(t.Context(), Record{Provider: "docker", Checkout: "/checkout"})
		testrig.Must(t, err)
		testrig.Equal(t, "the record", store.Read(live.ID).Checkout, "/checkout")
		live.Release()
	}
}

func TestVersion1Opens(t *testing.T) {
	const id provider.ID = "7ab75130-3839-4b54-853a-b0dc83f8abd7"
	store := Store{Dir: t.TempDir()}
	testrig.Write(t, store.sessionDir(id)+"/session.json", testrig.Read(t, testrig.Root(t)+"/testdata/formats/session-v1.json"))
	testrig.Equal(t, "record", fmt.Sprint(store.Read(id)), fmt.Sprint(Record{
		Version: 1, ID: id, Provider: "docker", Checkout: "/home/dev/project", PID: 4242, CreatedAt: time.Date(2026, 12, 25, 9, 26, 0, 0, time.UTC),
	}))
}
