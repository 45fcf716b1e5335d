package background

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"

	"parallel-cc/internal/terminal"
)

// Spawn runs this program again as a process that is detached from the start, and writes input to its stdin. It does
// not wait for the process to exit.
func Spawn(args, env []string, input []byte) error {
	child, err := selfCommand(args)
	if err != nil {
		return err
	}
	child.Env = env
	child.Dir = filepath.Dir(child.Path)
	child.SysProcAttr = detachedAttributes()

	stdin, err := child.StdinPipe()
	if err != nil {
		return err
	}
	if err := child.Start(); err != nil {
		return err
	}
	_, err = stdin.Write(input)
	// The pipe and the process handle are released even if the write failed.
	return errors.Join(err, stdin.Close(), child.Process.Release())
}

// Abandon is called in a process that Spawn started, to give up the standard streams and every other inherited file.
func Abandon(streams terminal.Streams) {
	closeInheritedFiles(streams)
}

// selfCommand returns a command that runs this program. It has no context, because it must outlive this process.
func selfCommand(args []string) (*exec.Cmd, error) {
	executable, err := os.Executable()
	if err != nil {
		return nil, err
	}
	command := exec.Command(executable, args...)
	command.Args[0] = "parallel-cc"
	return command, nil
}
