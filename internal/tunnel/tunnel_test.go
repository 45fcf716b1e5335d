package tunnel

import (
	"bytes"
	"errors"
	"io"
	"math/rand"
	"net"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"testing/quick"
)

func seeded() *quick.Config { return &quick.Config{Rand: rand.New(rand.NewSource(1)), MaxCount: 300} }

func TestArgumentsSurviveWhateverTheirBytes(t *testing.T) {
	roundTrip := func(words [][]byte) bool {
		args := make([]Raw, len(words))
		for i, word := range words {
			args[i] = Raw(word)
		}
		var wire bytes.Buffer
		if WriteFrame(&wire, Exec{Args: args}, MaxFrame) != nil {
			return false
		}
		got, err := ReadFrame[Exec](iotest.OneByteReader(&wire), MaxFrame)
		return err == nil && slices.Equal(got.Args, args)
	}
	if err := quick.Check(roundTrip, seeded()); err != nil {
		t.Error(err)
	}
}

func TestBadFramesAreRefused(t *testing.T) {
	for wire, want := range map[string]string{
		"\xff\xff\xff\xff":   "over the limit",
		"\x00\x00\x00\x09{}": "truncated",
		"\x00\x00\x00\x02[]": "malformed",
	} {
		if _, err := ReadFrame[Event](strings.NewReader(wire), MaxFrame); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %s", wire, err, want)
		}
	}
}

// scripted is a peer that says its piece, and ignores what it is told.
func scripted(t *testing.T, says string) net.Conn {
	ours, theirs := net.Pipe()
	t.Cleanup(func() { _ = theirs.Close() })
	go func() { _, _ = io.Copy(io.Discard, theirs) }()
	go func() { _, _ = io.WriteString(theirs, says) }()
	return ours
}

func TestGreetingIsChecked(t *testing.T) {
	for says, want := range map[string]string{magic + "\x63": "protocol version 99", "exec format error": `got "exec format "`} {
		if _, err := Host(scripted(t, says)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %s", says, err, want)
		}
	}
}

func TestPingEndsTheTunnel(t *testing.T) {
	const ping = "\x00\x02\x00\x01\x00\x00\x00\x00\x00\x00\x00\x00"
	host, err := Host(scripted(t, magic+string(rune(Version))+ping))
	if err != nil {
		t.Fatal(err)
	}
	if _, err := host.Accept(); !errors.Is(err, errPing) {
		t.Errorf("got %v", err)
	}
}

func TestOnlyPossibleExitsAreValid(t *testing.T) {
	for exit, want := range map[Exit]bool{
		{}: true, {Code: 255}: true, {Code: 137, Signal: 9}: true,
		{Code: 256}: false, {Code: -1}: false, {Signal: 9}: false, {Code: 256, Signal: 128}: false,
	} {
		if exit.Valid() != want {
			t.Errorf("%+v: want %t", exit, want)
		}
	}
}
