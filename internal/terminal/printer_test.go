package terminal

import (
	"os"
	"testing"

	"parallel-cc/internal/test/testrig"
)

func TestMessagesCannotDriveTheTerminal(t *testing.T) {
	file, err := os.Create(t.TempDir() + "/stderr")
	testrig.Must(t, err)
	defer file.Close()
	p := NewPrinter(file)
	p.Error("é \x1b]0;title\a \u009b2J \u202e\r\xff\nparallel-cc: forged", "")
	p.Status("only on a terminal")
	p.Debugf("only when verbose")
	testrig.Equal(t, "stderr", testrig.Read(t, file.Name()), `parallel-cc: error: é \x1b]0;title\a \u009b2J \u202e\r`+"\ufffd\n  parallel-cc: forged\n")
}
