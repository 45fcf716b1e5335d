//go:build unix

package broker

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"parallel-cc/internal/hint"
	. "parallel-cc/internal/test/testrig"
)

// newMacLoginStore returns the store of macOS, with a shell script in place of the keychain tool. The tests that call
// it are not parallel, because a script cannot be run while a process that another test forks has it open for writing.
func newMacLoginStore(t *testing.T, script string, variables ...string) loginStore {
	t.Helper()
	dir := t.TempDir()
	program := filepath.Join(dir, "security")
	Write(t, program, "#!/bin/sh\n"+script+"\n")
	Must(t, os.Chmod(program, 0o700))
	return loginStore{
		keychain: newKeychainItem(program, FakeGetenv(variables...)),
		file:     filepath.Join(dir, ".credentials.json"),
	}
}

func TestKeychainItemIsTheOneThatClaudeCodeUses(t *testing.T) {
	const service = "Claude Code-credentials"
	for _, test := range []struct {
		variables        []string
		account, service string
	}{
		{[]string{"USER=dev"}, "dev", service},
		{[]string{"USER=dev@example.test"}, "claude-code-user", service},
		{[]string{"USER=dev", "CLAUDE_CONFIG_DIR=/Users/dev/.claude-work"}, "dev", service + "-4298c2ba"},
		{[]string{"USER=dev", "CLAUDE_CONFIG_DIR=/Users/dev/.claude-work/"}, "dev", service + "-930ebc13"},
		{[]string{"USER=dev", "CLAUDE_CONFIG_DIR=/cafe\u0301"}, "dev", service + "-a434c8fb"},
		{
			[]string{"USER=dev", "CLAUDE_CONFIG_DIR=/other", "CLAUDE_SECURESTORAGE_CONFIG_DIR=/Users/dev/.claude-work"},
			"dev", service + "-4298c2ba",
		},
	} {
		arguments, err := newMacLoginStore(t, `printf '%s|' "$@"`, test.variables...).keychain.read(t.Context())
		Must(t, err)
		want := "find-generic-password|-a|" + test.account + "|-s|" + test.service + "|-w|"
		Equal(t, fmt.Sprint(test.variables), arguments, want)
	}
}

func TestKeychainIsReadBeforeTheLoginFile(t *testing.T) {
	const (
		found    = `echo '{"claudeAiOauth":{"accessToken":"from-keychain"}}'`
		notFound = "exit 44"
		locked   = "echo 'User interaction is not allowed.' >&2; exit 36"
	)
	for _, test := range []struct {
		script  string
		hasFile bool
		want    []string
	}{
		{found, true, []string{"from-keychain <nil>"}},
		{notFound, true, []string{"from-file <nil>"}},
		{locked, true, []string{"from-file <nil>"}},
		{"echo '{}'", true, []string{"there is no Claude login"}},
		{notFound, false, []string{"there is no Claude login in the keychain or ", "claude auth login"}},
		{locked, false, []string{"in the keychain: User interaction is not allowed.", "security unlock-keychain"}},
	} {
		store := newMacLoginStore(t, test.script, "USER=dev")
		if test.hasFile {
			Write(t, store.file, `{"claudeAiOauth":{"accessToken":"from-file"}}`)
		}
		token, err := store.accessToken(t.Context())
		Contains(t, fmt.Sprintln(token, err, hint.Of(err)), test.want...)
	}
}

func TestAnInterruptedReadIsNotBlamedOnTheKeychain(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := newMacLoginStore(t, "exit 0", "USER=dev").accessToken(ctx)
	Equal(t, "the error", err, context.Canceled)
}
