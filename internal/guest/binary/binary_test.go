package binary

import (
	"debug/elf"
	"os"
	"path/filepath"
	"testing"

	"parallel-cc/internal/test/testrig"
)

// A plain `go install` relies on this. The test fails if the guest imports a package that readSources misses.
func TestTheEmbeddedSourceCompilesToAStaticProgram(t *testing.T) {
	t.Parallel()
	sources, err := readSources(os.DirFS(testrig.ModuleRoot(t)))
	testrig.Must(t, err)
	dir := t.TempDir()
	program, err := compile(t.Context(), dir+"/build", sources, "arm64")
	testrig.Must(t, err)
	testrig.Write(t, dir+"/guest", string(program))
	file, err := elf.Open(dir + "/guest")
	testrig.Must(t, err)
	defer file.Close()
	testrig.Equal(t, "machine", file.Machine, elf.EM_AARCH64)
	testrig.Equal(t, "has a dynamic loader", file.Section(".interp") != nil, false)

	before := fingerprint(sources)
	sources[len(sources)-1].content = append(sources[len(sources)-1].content, '\n')
	testrig.Equal(t, "a change keeps the name", fingerprint(sources) == before, false)
}

func TestOtherArchitecturesAreRefused(t *testing.T) {
	t.Parallel()
	if _, err := (Store{}).Path(t.Context(), "riscv64"); err == nil {
		t.Error("riscv64 was accepted")
	}
}

func TestAGuestInAnotherStoreIsUsedInPlace(t *testing.T) {
	t.Parallel()
	root := os.DirFS(testrig.ModuleRoot(t))
	sources, err := readSources(root)
	testrig.Must(t, err)
	store := Store{Source: root, Dir: t.TempDir(), ReadOnlyDir: t.TempDir()}
	shared := filepath.Join(store.ReadOnlyDir, fingerprint(sources)+"-amd64")
	testrig.Write(t, shared, "program")

	testrig.Equal(t, "ready", store.Ready("amd64"), true)
	path, err := store.Path(t.Context(), "amd64")
	testrig.Must(t, err)
	testrig.Equal(t, "the path", path, shared)
}
