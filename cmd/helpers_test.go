package cmd

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"go.uber.org/goleak"

	"parallel-cc/internal/hostenv"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/terminal"
	. "parallel-cc/internal/test/testrig"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const testID provider.ID = "7ab75130-0000-4000-8000-000000000000"

// newInvocation returns an invocation whose streams are files, and whose home directory is empty.
func newInvocation(t *testing.T, stdin string, args ...string) Invocation {
	t.Helper()
	dir := TempDir(t)
	open := func(name, content string) *os.File {
		path := filepath.Join(dir, name)
		Write(t, path, content)
		file, err := os.OpenFile(path, os.O_RDWR, 0)
		Must(t, err)
		t.Cleanup(func() { _ = file.Close() })
		return file
	}
	return Invocation{
		Args:    append([]string{"parallel-cc"}, args...),
		Streams: terminal.Streams{In: open("stdin", stdin), Out: open("stdout", ""), Err: open("stderr", "")},
		Env:     hostenv.New([]string{hostenv.HomeVariable() + "=" + dir}),
	}
}

func newTestProcess(t *testing.T, stdin string, args ...string) process {
	t.Helper()
	return newProcess(newInvocation(t, stdin, args...), Build{})
}

// printed returns what has been written to the streams of an invocation from newInvocation.
func printed(t *testing.T, streams terminal.Streams) (stdout, stderr string) {
	t.Helper()
	return Read(t, streams.Out.Name()), Read(t, streams.Err.Name())
}

// parse returns the options that a command passes to its run function for the arguments of p.
func parse[Options any](
	p process, construct func(process, func(context.Context, process, Options) error) *cobra.Command,
) (Options, error) {
	var options Options
	command := construct(p, func(_ context.Context, _ process, parsed Options) error {
		options = parsed
		return nil
	})
	command.SetArgs(p.args)
	command.SetOut(p.streams.Out)
	command.SetErr(p.streams.Err)
	err := command.Execute()
	return options, err
}

// equalWords compares got with want, in which "|" separates the words.
func equalWords(t *testing.T, what string, got []string, want string) {
	t.Helper()
	Equal(t, what, strings.Join(got, "|"), want)
}

func failsWith(t *testing.T, err error, message string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want %q", message)
	}
	Contains(t, err.Error(), message)
}

func jsonLine[Document any](t *testing.T, document Document) string {
	t.Helper()
	var line strings.Builder
	Must(t, printJSONLine(&line, document))
	return strings.TrimSuffix(line.String(), "\n")
}
