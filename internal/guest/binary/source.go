package binary

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io/fs"
	"runtime"
	"strings"
)

// sourceFile is a file that the guest is compiled from.
type sourceFile struct {
	// name is relative to the module's root.
	name    string
	content []byte
}

// readSources reads the files that the guest is compiled from. The patterns must match the files that
// the module's main.go embeds, and the files that Docker's conformance test copies.
func readSources(root fs.FS) ([]sourceFile, error) {
	var sources []sourceFile
	for _, pattern := range []string{"go.mod", "go.sum", "internal/guest/*.go", "internal/tunnel/*.go"} {
		names, _ := fs.Glob(root, pattern)
		if len(names) == 0 {
			return nil, fmt.Errorf("%s: %w", pattern, fs.ErrNotExist)
		}
		for _, name := range names {
			if strings.HasSuffix(name, "_test.go") {
				continue
			}
			content, err := fs.ReadFile(root, name)
			if err != nil {
				return nil, err
			}
			sources = append(sources, sourceFile{name: name, content: content})
		}
	}
	return sources, nil
}

// fingerprint identifies a guest by its source and Go version. The source is far
// quicker to hash than the program, and is available before the program is compiled.
func fingerprint(sources []sourceFile) string {
	hash := sha256.New()
	fmt.Fprintln(hash, runtime.Version())
	for _, file := range sources {
		fmt.Fprintln(hash, file.name, len(file.content))
		hash.Write(file.content)
	}
	return hex.EncodeToString(hash.Sum(nil)[:8])
}
