// Package textfile reads text files as people really save them.
package textfile

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"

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
// one: no byte order mark, UTF-8 and not UTF-16, and plain newlines.
func Decode(path string, content []byte) (string, error) {
	decoded, _, err := transform.Bytes(unicode.BOMOverride(encoding.Nop.NewDecoder()), content)
	if err != nil || bytes.IndexByte(decoded, 0) >= 0 {
		return "", hint.New(fmt.Sprintf("%s is not text: it holds NUL bytes, as UTF-16 without a byte order mark does", path), "save it as UTF-8")
	}
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(decoded)), nil
}
