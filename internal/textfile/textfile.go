// Package textfile reads text files in the encodings, and with the line endings, in which users' editors and shells
// save them.
package textfile

import (
	"io"
	"os"

	"parallel-cc/internal/hint"
)

// MaxSize is the size in bytes of the largest file that this package reads.
const MaxSize = 1 << 20

// Read reads a file, and decodes its content with Decode.
func Read(path string) (string, error) {
	content, err := ReadRaw(path)
	if err != nil {
		return "", err
	}
	return Decode(path, content)
}

// ReadForeign is like Read, but accepts invalid bytes. It is for searching a file that belongs to another program,
// where a stray byte must not hide a match elsewhere in the file. After a read error it also returns the text so far.
func ReadForeign(path string) (string, error) {
	content, err := ReadRaw(path)
	return toUTF8(content), err
}

// ReadRaw returns the bytes of a file, which may be a pipe. It refuses a file that is larger than MaxSize.
func ReadRaw(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return ReadFrom(path, file)
}

// ReadFrom returns the bytes of an open file, and refuses more than MaxSize of them. Errors refer to the file as name.
func ReadFrom(name string, file io.Reader) ([]byte, error) {
	content, err := io.ReadAll(io.LimitReader(file, MaxSize+1))
	if len(content) > MaxSize {
		return nil, hint.New(name+" is over the limit of 1 MiB", "check that this is the right file")
	}
	return content, err
}
