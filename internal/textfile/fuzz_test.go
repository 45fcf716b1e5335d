package textfile

import (
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"

	"parallel-cc/internal/test/testrig"
)

func FuzzDecode(f *testing.F) {
	for _, seed := range []string{"a\r\nb\rc", "\ufeffé\n\ufeffb", "\xff\xfea\x00\r\x00", "\xfe\xff\xd8\x00", "caf\xe9", "a\x00"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		text, err := Decode("file", content)
		if err != nil {
			return
		}
		if !utf8.ValidString(text) || strings.ContainsAny(text, "\r\x00") || strings.HasPrefix(text, "\ufeff") {
			t.Fatalf("%q is not clean", text)
		}
		saved := []string{text, "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")}
		if !strings.ContainsRune(text, utf8.RuneError) {
			wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
			testrig.Must(t, err)
			saved = append(saved, wide)
		}
		for _, other := range saved {
			again, err := Decode("file", []byte(other))
			testrig.Must(t, err)
			testrig.Equal(t, "saved another way", again, text)
		}
	})
}
