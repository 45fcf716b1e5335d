package textfile

import (
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"

	"parallel-cc/internal/test/testrig"
)

func FuzzDecode(f *testing.F) {
	for _, seed := range []string{
		"a\r\nb\rc", "\ufeffé\n\ufeffb", "\xff\xfea\x00\r\x00", "\xfe\xff\xd8\x00", "caf\xe9", "a\x00",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		text, err := Decode("file", content)
		if err != nil || strings.Contains(text, "\n\ufeff") {
			return
		}
		if !utf8.ValidString(text) || strings.ContainsAny(text, "\r\x00") {
			t.Fatalf("%q is not normalised UTF-8", text)
		}
		utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		testrig.Must(t, err)
		encodings := []string{utf16, "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")}
		// In a file without a byte order mark, a leading U+FEFF would be taken for that mark.
		if !strings.HasPrefix(text, "\ufeff") {
			encodings = append(encodings, text)
		}
		for _, encoded := range encodings {
			again, err := Decode("file", []byte(encoded))
			testrig.Must(t, err)
			testrig.Equal(t, "after a round trip", again, text)
		}
	})
}
