package broker

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
	"os/user"
	"regexp"
	"strings"
	"time"

	"golang.org/x/text/unicode/norm"
)

// securityProgram is the keychain tool of macOS. It is not looked up on PATH, which may lead into the checkout.
const securityProgram = "/usr/bin/security"

// keychainItem is the item in the macOS keychain in which Claude Code stores its login.
type keychainItem struct {
	// program is securityProgram, or a stand-in in tests.
	program          string
	service, account string
}

// newKeychainItem returns the item that Claude Code would use with the same environment variables.
func newKeychainItem(program string, getenv func(string) string) *keychainItem {
	service := "Claude Code-credentials"
	if dir := customLoginDir(getenv); dir != "" {
		// Claude Code hashes the text of the path, and neither cleans nor resolves it.
		sum := sha256.Sum256([]byte(norm.NFC.String(dir)))
		service += fmt.Sprintf("-%x", sum[:4])
	}
	return &keychainItem{program: program, service: service, account: keychainAccount(getenv)}
}

// keychainAccount returns the user's name, or the fixed name that Claude Code uses in place of an unusual one.
func keychainAccount(getenv func(string) string) string {
	const fallback = "claude-code-user"
	name := getenv("USER")
	if name == "" {
		current, err := user.Current()
		if err != nil {
			return fallback
		}
		name = current.Username
	}
	if !regexp.MustCompile(`^[a-zA-Z0-9._-]+$`).MatchString(name) {
		return fallback
	}
	return name
}

// read returns the content of the item. The error is fs.ErrNotExist if the keychain has no such item.
func (k *keychainItem) read(ctx context.Context) (string, error) {
	// The timeout leaves time to answer the dialog that unlocks a keychain.
	const timeout = time.Minute
	const exitNotFound = 44
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	command := exec.CommandContext(ctx, k.program, "find-generic-password", "-a", k.account, "-s", k.service, "-w")
	output, err := command.Output()
	failure, isExitError := errors.AsType[*exec.ExitError](err)
	switch {
	case !isExitError:
		return string(output), err
	case failure.ExitCode() == exitNotFound:
		return "", fs.ErrNotExist
	case len(failure.Stderr) > 0:
		return "", errors.New(strings.TrimSpace(string(failure.Stderr)))
	}
	return "", fmt.Errorf("%s: %w", k.program, err)
}
