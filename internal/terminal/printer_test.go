package terminal

import (
	"os"
	"path/filepath"
	"testing"

	"go.uber.org/goleak"

	"parallel-cc/internal/test/testrig"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestPrinterEscapesControlCharacters(t *testing.T) {
	t.Parallel()
	stderr, err := os.Create(filepath.Join(t.TempDir(), "stderr"))
	testrig.Must(t, err)
	defer stderr.Close()

	printer := NewPrinter(stderr)
	printer.Error("é \x1b]0;title\a \u009b2J \u202e\r\xff\nparallel-cc: forged", "")
	printer.Status("only on a terminal")
	printer.Debugf("only when verbose")

	want := `parallel-cc: error: é \x1b]0;title\a \u009b2J \u202e\r` + "\ufffd\n  parallel-cc: forged\n"
	testrig.Equal(t, "stderr", testrig.Read(t, stderr.Name()), want)
}
