// Package textfile reads text files as people really save them.
package textfile

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"parallel-cc/internal/hint"
)

// MaxSize bounds a file.
const MaxSize = 1 << 20

// Read is ReadRaw and then Decode.
func Read(path string) (string, error) {
	content, err := ReadRaw(path)
	if err != nil {
		return "", err
	}
	return Decode(path, content)
}

// ReadForeign is Read for a file of another program's, in which we only look
// for something. A stray byte elsewhere must not hide that, so none is refused.
func ReadForeign(path string) (string, error) {
	content, err := ReadRaw(path)
	return normalize(content), err
}

// ReadRaw returns the bytes of a file, which may be a pipe.
func ReadRaw(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return ReadFrom(path, file)
}

// ReadFrom is ReadRaw for a file that is open.
func ReadFrom(name string, file io.Reader) ([]byte, error) {
	content, err := io.ReadAll(io.LimitReader(file, MaxSize+1))
	if len(content) > MaxSize {
		return nil, hint.New(name+" is over the limit of 1 MiB", "check that this is the file that you mean")
	}
	return content, err
}

// Decode makes a file as editors and PowerShell save it read like a clean
// one: no byte order mark, UTF-8 and not UTF-16, and plain newlines. It refuses
// any other encoding, since nothing in a file says which code page it is in.
func Decode(path string, content []byte) (string, error) {
	const remedy = "save it as UTF-8"
	text := normalize(content)
	switch {
	case strings.ContainsRune(text, 0):
		return "", hint.New(path+" is not text: it holds NUL bytes, as UTF-32 does, and UTF-16 without a byte order mark or after other text", remedy)
	case isUTF16(content) && strings.ContainsRune(text, utf8.RuneError):
		return "", hint.New(path+" is damaged UTF-16: it is cut short, or text in another encoding was added to it", remedy)
	}
	for i, line := range strings.Split(text, "\n") {
		if !utf8.ValidString(line) { // not quoted, since it may hold a secret
			return "", hint.New(fmt.Sprintf("%s is neither UTF-8 nor UTF-16: line %d has a byte that is not UTF-8, such as an accent in Latin-1 or Windows-1252", path, i+1), remedy)
		}
	}
	return text, nil
}

func isUTF16(content []byte) bool {
	return bytes.HasPrefix(content, []byte("\xff\xfe")) || bytes.HasPrefix(content, []byte("\xfe\xff"))
}

func normalize(content []byte) string {
	decoded, _, _ := transform.Bytes(unicode.BOMOverride(encoding.Nop.NewDecoder()), content) // it replaces what it cannot decode
	// A file that was converted twice has two returns at a line's end.
	lines := strings.Split(strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n").Replace(string(decoded)), "\n")
	for i, line := range lines {
		// Files that were joined have a byte order mark at each joint.
		lines[i] = strings.TrimLeft(line, "\ufeff")
	}
	return strings.Join(lines, "\n")
}
