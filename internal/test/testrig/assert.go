package testrig

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// WaitTimeout is the timeout of every wait. It only turns a hang into a failure, and is not a speed target.
const WaitTimeout = 90 * time.Second

// Must ends the test if err is not nil.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Equal fails the test unless got equals want. The label what begins the failure message.
func Equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %#v, want %#v", what, got, want)
	}
}

// Contains fails the test unless text contains every part.
func Contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("missing %q in:\n%s", part, text)
		}
	}
}

// EqualGolden fails the test unless got equals the content of the named file in testdata/golden. After a deliberate
// change, run the test with UPDATE_GOLDEN=1 and review the diff.
func EqualGolden(t testing.TB, name, got string) {
	t.Helper()
	file := filepath.Join(ModuleRoot(t), "testdata", "golden", name)
	if os.Getenv("UPDATE_GOLDEN") != "" {
		Write(t, file, got)
	}
	if got != Read(t, file) {
		t.Errorf("%s differs:\n%s", file, got)
	}
}

// Eventually polls condition until it returns true, and ends the test if that takes too long. The label what
// names the event in the failure message.
func Eventually(t testing.TB, what string, condition func() bool) {
	t.Helper()
	for began := time.Now(); !condition(); {
		waited := time.Since(began)
		if waited > WaitTimeout {
			t.Fatalf("gave up waiting for %s", what)
		}
		// Many conditions start a program, so polling slows down to leave the CPU to the work that is awaited.
		time.Sleep(min(20*time.Millisecond+waited/10, 300*time.Millisecond))
	}
}
