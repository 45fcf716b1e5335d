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
	state := StateDir{Path: t.TempDir()}
	Must(t, state.Prepare())
	var got atomic.Int32
	var racing sync.WaitGroup
	for range 8 {
		racing.Go(func() {
			if s, err := state.Sessions().Begin(t.Context(), Record{Name: "dev"}); err == nil {
				got.Add(1)
				t.Cleanup(s.Release)
			}
		})
	}
	racing.Wait()
	Equal(t, "runs with the name", got.Load(), 1)
}

func TestFind(t *testing.T) {
	state := StateDir{Path: t.TempDir()}
	const a, b, old = "abc00000-0000-4000-8000-000000000000", "abd00000-0000-4000-8000-000000000000", "f0000000-0000-4000-8000-000000000000"
	Write(t, state.Session(a).file(recordName), `{"version":1,"name":"web","createdAt":"2026-01-01T00:00:00Z"}`)
	Write(t, state.Session(b).file(recordName), `{"version":1,"name":"abc"}`)
	Write(t, state.History().file(old), `{"version":1,"name":"web","createdAt":"2026-02-01T00:00:00Z"}`)
	for word, want := range map[string]provider.ID{a: a, strings.ToUpper(a): a, "abc0": a, "abc": b, "WEB": a, "f": old, old: old} {
		record, err := state.Sessions().Find(word)
		Must(t, err)
		Equal(t, word, record.ID, want)
	}
	for word, want := range map[string]string{"ab": "ambiguous", "": "not found", "../sessions": "not found", "we": "not found"} {
		_, err := state.Sessions().Find(word)
		Contains(t, fmt.Sprint(err), want)
	}
}

func TestALogIsCappedAndAFollowerMissesNothing(t *testing.T) {
	state := StateDir{Path: t.TempDir()}
	id := provider.NewID()
	dir := state.Session(id)
	log, err := dir.Log().Open(nil)
	Must(t, err)
	reader := dir.Log().NewReader()
	defer reader.Close()
	var followed Buffer
	ended := make(chan error)
	go func() { ended <- reader.Follow(t.Context(), &followed) }()
	var all bytes.Buffer
	for i := range 4 {
		chunk := fmt.Sprint(strings.Repeat("x", maxLogFileSize*2/3), "end", i)
		_, _ = log.Write([]byte(chunk))
		all.WriteString(chunk)
		followed.WaitFor(t, fmt.Sprint("end", i))
	}
	Must(t, log.Close())
	Must(t, <-ended)
	Equal(t, "all was followed", followed.String() == all.String(), true)

	again := dir.Log().NewReader()
	kept, err := again.ReadAll()
	Must(t, err)
	again.Close()
	Equal(t, "the end is kept", len(kept) >= maxLogFileSize && len(kept) <= 2*maxLogFileSize && bytes.HasSuffix(all.Bytes(), kept), true)
	Must(t, state.History().Delete(id))
	left, _ := os.ReadDir(state.Path + "/logs")
	Equal(t, "files left", len(left), 0)
}

func TestKeptVersion1Opens(t *testing.T) {
	state := StateDir{Path: t.TempDir()}
	id := provider.NewID()
	dir := state.Session(id)
	for file, fixture := range map[string]string{dir.file(keptName): "kept-v1.json", state.Session(id).file(recordName): "session-v1-kept.json"} {
		Write(t, file, Read(t, ModuleRoot(t)+"/testdata/formats/"+fixture))
	}
	kept, err := dir.ReadKept()
	Must(t, err)
	record := state.Session(id).ReadRecord()
	Must(t, record.LoadErr)
	for _, stored := range [][2]string{{JSON(kept), dir.file(keptName)}, {strings.Replace(JSON(record), string(id), "7ab75130-3839-4b54-853a-b0dc83f8abd7", 1), state.Session(id).file(recordName)}} {
		Equal(t, "what was read", stored[0], strings.TrimSpace(Read(t, stored[1])))
	}
	for _, content := range []string{"", "{", "{}", `{"version":2,"tethered":true}`} {
		Write(t, dir.file(keptName), content)
		Equal(t, "it is kept with "+content, dir.IsKept(), true)
	}
}

func TestJournalsOfVersion1Open(t *testing.T) {
	state := StateDir{Path: t.TempDir()}
	id := provider.NewID()
	dir := state.Session(id)
	Write(t, dir.Execs().file(), Read(t, ModuleRoot(t)+"/testdata/formats/execs-v1.jsonl"))
	Write(t, dir.PendingRefs().file(), Read(t, ModuleRoot(t)+"/testdata/formats/parked-v1.jsonl"))

	execs := dir.Execs().List()
	refs := dir.PendingRefs().List()
	if len(execs) != 1 || execs[0].End == nil || len(refs) != 1 {
		t.Fatalf("got the execs %+v and the refs %+v, want one of each", execs, refs)
	}
	Equal(t, "the program", execs[0].Program, "npm")
	Equal(t, "why it ended", execs[0].End.Reason(), Hibernated)
	Equal(t, "the ref", refs[0].Ref, "refs/parallel-cc/7ab75130/heads/main")
	Equal(t, "the run's name", dir.PendingRefs().readRecord().Name, "fix")
}
