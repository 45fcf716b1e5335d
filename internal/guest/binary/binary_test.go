package binary

import (
	"debug/elf"
	"os"
	"testing"

	"parallel-cc/internal/test/testrig"
)

// This is what a plain `go install` relies on.
func TestTheEmbeddedSourceCompilesToAStaticProgram(t *testing.T) {
	sources, err := readSources(os.DirFS(testrig.Root(t)))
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
	if _, err := (Store{}).Path(t.Context(), "riscv64"); err == nil {
		t.Error("riscv64 was accepted")
	}
}
