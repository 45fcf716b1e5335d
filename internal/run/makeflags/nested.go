package makeflags

import (
	_ "embed" // The directive below needs it.
	"path/filepath"
	"strings"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/textfile"
)

// NestedScript is a shell script that takes the place of sandbox-run and parallel-cc inside a sandbox. A make in the
// sandbox needs it to run a makefile whose SHELL is sandbox-run.
//
//go:embed nested.sh
var NestedScript string

// UsesSandbox reports whether the makefile in dir runs anything with parallel-cc.
func UsesSandbox(dir string) bool {
	for _, name := range []string{"GNUmakefile", "makefile", "Makefile"} {
		file := filepath.Join(dir, name)
		if !fsutil.IsRegular(file) {
			continue
		}
		content, _ := textfile.ReadRaw(file) // Make reports a file that cannot be read.
		text := string(content)
		return strings.Contains(text, "sandbox-run") || strings.Contains(text, "parallel-cc sandbox ")
	}
	return false
}
