package textfile

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"parallel-cc/internal/hint"
)

// Decode converts a file's content to UTF-8 with "\n" line endings and no leading byte order mark. It accepts UTF-8,
// and UTF-16 with a byte order mark, which PowerShell writes. It refuses other encodings, since nothing in a file says
// which code page the file uses. Errors refer to the file as name.
func Decode(name string, content []byte) (string, error) {
	text := toUTF8(content)
	if err := validate(name, text); err != nil {
		return "", err
	}
	return text, nil
}

// toUTF8 decodes content according to its byte order mark, if it has such a mark, and normalises the line endings.
func toUTF8(content []byte) string {
	// The decoder never fails. It replaces invalid UTF-16 with U+FFFD, and passes invalid UTF-8 through.
	decoded, _, _ := transform.Bytes(unicode.BOMOverride(encoding.Nop.NewDecoder()), content)
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(decoded))
	// Files that were concatenated have a byte order mark at the start of each part.
	return strings.ReplaceAll(text, "\n\ufeff", "\n")
}

// validate returns an error unless text is valid UTF-8 without NUL bytes.
func validate(name, text string) error {
	const saveAsUTF8 = "save the file as UTF-8"
	if strings.ContainsRune(text, 0) {
		return hint.New(name+" contains NUL bytes, so it is binary or in an unsupported encoding: "+
			"UTF-32, or UTF-16 without a byte order mark or after other text", saveAsUTF8)
	}
	for i, line := range strings.Split(text, "\n") {
		// The error does not quote the line, which may hold a secret.
		if !utf8.ValidString(line) {
			return hint.New(fmt.Sprintf("%s is neither UTF-8 nor UTF-16: line %d has a byte that is not UTF-8, "+
				"such as an accent in Latin-1 or Windows-1252", name, i+1), saveAsUTF8)
		}
	}
	return nil
}
