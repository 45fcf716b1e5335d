package session

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"parallel-cc/internal/provider"
	. "parallel-cc/internal/test/testrig"
)

func TestOnlyOneOfManyGetsAName(t *testing.T) {
	store := Store{Dir: t.TempDir()}
	Must(t, store.Prepare())
	var got atomic.Int32
	var racing sync.WaitGroup
	for range 8 {
		racing.Go(func() {
			if s, err := store.Begin(t.Context(), Record{Name: "dev"}); err == nil {
				got.Add(1)
				t.Cleanup(s.Release)
			}
		})
	}
	racing.Wait()
	Equal(t, "runs with the name", got.Load(), 1)
}

func TestFind(t *testing.T) {
	store := Store{Dir: t.TempDir()}
	const a, b, old = "abc00000-0000-4000-8000-000000000000", "abd00000-0000-4000-8000-000000000000", "f0000000-0000-4000-8000-000000000000"
	Write(t, store.recordFile(a), `{"version":1,"name":"web","createdAt":"2026-01-01T00:00:00Z"}`)
	Write(t, store.recordFile(b), `{"version":1,"name":"abc"}`)
	Write(t, store.historyFile(old), `{"version":1,"name":"web","createdAt":"2026-02-01T00:00:00Z"}`)
	for word, want := range map[string]provider.ID{a: a, strings.ToUpper(a): a, "abc0": a, "abc": b, "WEB": a, "f": old, old: old} {
		record, err := store.Find(word)
		Must(t, err)
		Equal(t, word, record.ID, want)
	}
	for word, want := range map[string]string{"ab": "ambiguous", "": "not found", "../sessions": "not found", "we": "not found"} {
		_, err := store.Find(word)
		Contains(t, fmt.Sprint(err), want)
	}
}

func TestALogIsCappedAndAFollowerMissesNothing(t *testing.T) {
	store, id := Store{Dir: t.TempDir()}, provider.NewID()
	log, err := store.OpenLog(id, nil)
	Must(t, err)
	_, reader, err := store.ReadLog(id)
	Must(t, err)
	defer reader.Close()
	var followed Buffer
	ended := make(chan error)
	go func() { ended <- reader.Follow(t.Context(), &followed) }()
	var all bytes.Buffer
	for i := range 4 {
		chunk := fmt.Sprint(strings.Repeat("x", logPart*2/3), "end", i)
		_, _ = log.Write([]byte(chunk))
		all.WriteString(chunk)
		followed.Await(t, fmt.Sprint("end", i))
	}
	Must(t, log.Close())
	Must(t, <-ended)
	Equal(t, "all was followed", followed.String() == all.String(), true)

	kept, again, err := store.ReadLog(id)
	Must(t, err)
	again.Close()
	Equal(t, "the end is kept", len(kept) >= logPart && len(kept) <= 2*logPart && bytes.HasSuffix(all.Bytes(), kept), true)
	Must(t, store.Forget(id))
	left, _ := os.ReadDir(store.Dir + "/logs")
	Equal(t, "files left", len(left), 0)
}

func TestKeptVersion1Opens(t *testing.T) {
	store, id := Store{Dir: t.TempDir()}, provider.NewID()
	for file, fixture := range map[string]string{store.keptFile(id): "kept-v1.json", store.recordFile(id): "session-v1-kept.json"} {
		Write(t, file, Read(t, Root(t)+"/testdata/formats/"+fixture))
	}
	kept, err := store.ReadKept(id)
	Must(t, err)
	record := store.Read(id)
	Must(t, record.Damage)
	for _, stored := range [][2]string{{JSON(kept), store.keptFile(id)}, {strings.Replace(JSON(record), string(id), "7ab75130-3839-4b54-853a-b0dc83f8abd7", 1), store.recordFile(id)}} {
		Equal(t, "what was read", stored[0], strings.TrimSpace(Read(t, stored[1])))
	}
	for _, content := range []string{"", "{", "{}", `{"version":2,"tethered":true}`} {
		Write(t, store.keptFile(id), content)
		Equal(t, "it is kept with "+content, store.IsKept(id), true)
	}
}

func TestJournalsOfVersion1Open(t *testing.T) {
	store, id := Store{Dir: t.TempDir()}, provider.NewID()
	Write(t, store.execsFile(id), Read(t, Root(t)+"/testdata/formats/execs-v1.jsonl"))
	Write(t, store.parkedFile(id), Read(t, Root(t)+"/testdata/formats/parked-v1.jsonl"))

	execs, parked := store.Execs(id), store.Parked(id)
	if len(execs) != 1 || execs[0].End == nil || len(parked) != 1 {
		t.Fatalf("got the execs %+v and the refs %+v, want one of each", execs, parked)
	}
	Equal(t, "the program", execs[0].Program, "npm")
	Equal(t, "why it ended", execs[0].End.Reason(), Hibernated)
	Equal(t, "the ref", parked[0].Ref, "refs/parallel-cc/7ab75130/heads/main")
	Equal(t, "the run's name", store.readParkedOnly(id).Name, "fix")
}
