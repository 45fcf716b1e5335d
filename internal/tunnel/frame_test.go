package tunnel

import (
	"bytes"
	"math/rand"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"testing/quick"
)

func seededConfig() *quick.Config {
	return &quick.Config{Rand: rand.New(rand.NewSource(1)), MaxCount: 300}
}

func TestArgumentsSurviveWhateverTheirBytes(t *testing.T) {
	t.Parallel()
	roundTrip := func(words [][]byte) bool {
		args := make([]Raw, len(words))
		for i, word := range words {
			args[i] = Raw(word)
		}
		var wire bytes.Buffer
		if err := WriteFrame(&wire, Exec{Args: args}, MaxFrame); err != nil {
			return false
		}
		got, err := ReadFrame[Exec](iotest.OneByteReader(&wire), MaxFrame)
		return err == nil && slices.Equal(got.Args, args)
	}
	must(t, quick.Check(roundTrip, seededConfig()))
}

func TestBadFramesAreRefused(t *testing.T) {
	t.Parallel()
	for wire, want := range map[string]string{
		"\xff\xff\xff\xff":   "larger than the limit",
		"\x00\x00\x00\x09{}": "truncated",
		"\x00\x00\x00\x02[]": "malformed",
	} {
		_, err := ReadFrame[Event](strings.NewReader(wire), MaxFrame)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %s", wire, err, want)
		}
	}
}
