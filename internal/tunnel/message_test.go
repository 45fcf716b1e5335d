package tunnel

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"testing/quick"
)

// assertRoundTrip checks that T has a field for every key in wire, and encodes to the same JSON.
func assertRoundTrip[T any](t *testing.T, wire string) {
	t.Helper()
	var want bytes.Buffer
	must(t, json.Compact(&want, []byte(wire)))
	var message T
	decoder := json.NewDecoder(strings.NewReader(wire))
	decoder.DisallowUnknownFields()
	must(t, decoder.Decode(&message))
	got, err := json.Marshal(message)
	must(t, err)
	if string(got) != want.String() {
		t.Errorf("got  %s\nwant %s", got, &want)
	}
}

// Kept sandboxes hold old guests, so a key may be added here but never changed.
func TestJSONKeysNeverChange(t *testing.T) {
	t.Parallel()
	assertRoundTrip[Request](t, `{
		"exec": {
			"args": ["YQ=="], "env": ["YQ=="], "defaultEnv": ["YQ=="], "envFile": "YQ==", "pathFirst": "YQ==",
			"lasting": true, "dir": "YQ==", "umask": 18, "terminal": {"size": {"rows": 1, "cols": 2}, "echo": true},
			"mergeStderr": true, "timeout": 1, "grace": 2
		},
		"upload": {"path": "YQ==", "owners": true},
		"download": {"path": "YQ=="},
		"list": {"path": "YQ==", "skip": ["YQ=="]},
		"fetch": {"path": "YQ=="},
		"examine": {
			"paths": ["YQ=="], "confinement": true,
			"mounts": {"mounts": [{"path": "YQ==", "mayBeDeleted": true, "spellings": ["QQ=="]}]}, "idle": true
		},
		"listen": {"network": "tcp", "address": ":1", "queue": true},
		"accept": {"network": "tcp", "address": ":1"},
		"connect": 1,
		"remove": {"path": "YQ=="},
		"lease": {"tether": true, "timeout": 1, "grace": 2, "clear": true, "scratch": "YQ=="},
		"swap": {"dir": "YQ==", "staging": "YQ==", "steps": 1}
	}`)
	assertRoundTrip[Control](t, `{"signal": 2, "resize": {"rows": 1, "cols": 2}, "count": true}`)
	assertRoundTrip[Event](t, `{
		"started": true, "stopped": true, "ignoredInterrupt": true,
		"listening": {"network": "tcp", "address": ":1"},
		"arrivals": {"accepted": 1, "queued": true},
		"connected": true,
		"exit": {
			"code": 137, "signal": 9, "timedOut": true, "oomKilled": true, "pidsExhausted": true,
			"lostMount": "YQ==", "stopping": true
		},
		"done": {"sent": [1, 2]},
		"failure": {"reason": "other", "message": "a"}
	}`)
	assertRoundTrip[Examination](t, `{
		"files": [{"modified": 1, "size": 2}],
		"confinement": {
			"uid": 1, "capabilities": 2, "noNewPrivileges": true, "seccomp": true, "interfaces": ["eth0"],
			"memory": 3, "cpus": 0.5, "pids": 4
		},
		"tunnels": 1, "mounts": {"missing": [0], "bypass": "QQ=="}, "idle": 1
	}`)
	assertRoundTrip[Entry](t, `{"p": "YQ==", "k": "file", "m": 420, "n": 1, "s": "a", "c": 2}`)
	assertRoundTrip[Step](t, `{"path": "YQ==", "action": "put", "stamp": "*", "mode": 420, "modified": 1}`)
}

func TestOnlyPossibleExitsAreValid(t *testing.T) {
	t.Parallel()
	for exit, want := range map[Exit]bool{
		{}:                       true,
		{Code: 255}:              true,
		{Code: 137, Signal: 9}:   true,
		{Code: 256}:              false,
		{Code: -1}:               false,
		{Signal: 9}:              false,
		{Code: 256, Signal: 128}: false,
	} {
		if exit.Valid() != want {
			t.Errorf("%+v: want %t", exit, want)
		}
	}
}

func TestParseStampUndoesString(t *testing.T) {
	t.Parallel()
	roundTrip := func(stamp Stamp) bool {
		got, ok := ParseStamp(stamp.String())
		return ok && got == stamp
	}
	must(t, quick.Check(roundTrip, seededConfig()))

	for _, invalid := range []string{"", AnyStamp, "AgQG", "AgQGCAoM!"} {
		if _, ok := ParseStamp(invalid); ok {
			t.Errorf("%q was accepted", invalid)
		}
	}
}
