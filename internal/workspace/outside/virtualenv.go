package outside

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"parallel-cc/internal/fsutil"
)

// Virtualenv is a Python virtual environment in the checkout whose interpreter is outside the checkout.
type Virtualenv struct {
	// Dir is the host path of the environment.
	Dir string
	// Interpreter is the absolute path that the environment's bin/python links to.
	Interpreter string
}

// FindVirtualenv returns the environment that one of the programs belongs to, or else one with a usual name in dir or
// above it. A program's path is absolute, or relative to dir. checkout and dir are resolved host paths.
func FindVirtualenv(checkout, dir string, programs []string) (Virtualenv, bool) {
	var candidates []string
	for _, program := range programs {
		if bin := filepath.Dir(absolute(dir, program)); filepath.Base(bin) == "bin" {
			candidates = append(candidates, filepath.Dir(bin))
		}
	}
	for _, parent := range dirsUpTo(checkout, dir) {
		candidates = append(candidates, filepath.Join(parent, ".venv"), filepath.Join(parent, "venv"))
	}
	for _, candidate := range candidates {
		resolved, _ := fsutil.Resolve(candidate)
		_, inCheckout := fsutil.Within(checkout, resolved)
		if !inCheckout || !fsutil.IsRegular(filepath.Join(resolved, "pyvenv.cfg")) {
			continue
		}
		if interpreter := followOutOf(checkout, filepath.Join(resolved, "bin", "python")); interpreter != "" {
			return Virtualenv{Dir: resolved, Interpreter: interpreter}, true
		}
	}
	return Virtualenv{}, false
}

// followOutOf follows a chain of symbolic links, and returns its first path outside the checkout, or "".
func followOutOf(checkout, file string) string {
	const maxLinks = 10
	for range maxLinks {
		target, err := os.Readlink(file)
		if err != nil {
			return ""
		}
		file = absolute(filepath.Dir(file), target)
		if _, inside := fsutil.Within(checkout, file); !inside {
			return file
		}
	}
	return ""
}

// Installation returns the directory of a Python that stands by itself, as those of pyenv, uv and conda do, and that a
// mount would therefore make work in a sandbox. It returns "" for any other interpreter.
func (v Virtualenv) Installation() string {
	dir := filepath.Dir(filepath.Dir(v.Interpreter))
	if runtime.GOOS != "linux" || slices.Contains([]string{"/", "/usr", "/usr/local"}, dir) || containsHomeDir(dir) {
		return ""
	}
	resolvedDir, _ := fsutil.Resolve(dir)
	interpreter, err := fsutil.Resolve(v.Interpreter)
	if err != nil || filepath.Dir(interpreter) != filepath.Join(resolvedDir, "bin") || !hasStandardLibrary(dir) {
		return ""
	}
	return dir
}

func hasStandardLibrary(installation string) bool {
	lib := filepath.Join(installation, "lib")
	entries, _ := os.ReadDir(lib)
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		return fsutil.IsRegular(filepath.Join(lib, entry.Name(), "os.py"))
	})
}
