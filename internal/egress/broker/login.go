package broker

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
	"path/filepath"
	"runtime"
	"time"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/textfile"
)

// errDamagedLogin means that the stored login is not valid JSON.
// The condition may be temporary, because Claude Code may be in the middle of writing the file.
var errDamagedLogin = errors.New("it is damaged")

// login is the part of Claude Code's stored login that the broker reads. It leaves out the refresh
// token on purpose: using that token would rotate it, and so log the user out on the host.
type login struct {
	AccessToken string `json:"accessToken"`
	// ExpiresAt is in Unix milliseconds. It is zero if the token does not expire.
	ExpiresAt int64 `json:"expiresAt"`
}

// LoginFile returns the path of the file in which Claude Code stores its login on the host.
func LoginFile(getenv func(string) string) string {
	home := getenv("HOME")
	if runtime.GOOS == "windows" {
		home = getenv("USERPROFILE")
	}
	configDir := cmp.Or(getenv("CLAUDE_CONFIG_DIR"), filepath.Join(home, ".claude"))
	return filepath.Join(configDir, ".credentials.json")
}

// readAccessToken returns the access token of the stored login, unless the token has expired.
func readAccessToken(ctx context.Context, file string) (string, error) {
	const renewRemedy = "run `claude` on this machine to renew it; " +
		"or for a token that lasts, run `claude setup-token` and set " + OAuthVariable
	stored, err := readLogin(ctx, file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", hint.With(fmt.Errorf("read the Claude login in %s: %w", file, err), renewRemedy)
	}
	if stored.AccessToken == "" {
		return "", hint.New("there is no Claude login in "+file+", and "+OAuthVariable+" is not set",
			"log in with `claude`; or run `claude setup-token` and set that variable")
	}
	if stored.ExpiresAt != 0 && time.Now().UnixMilli() >= stored.ExpiresAt {
		return "", hint.New("the Claude login on this machine has expired", renewRemedy)
	}
	return CleanSecret(file, stored.AccessToken)
}

func readLogin(ctx context.Context, file string) (login, error) {
	text, err := readLoginJSON(ctx, file)
	if err != nil {
		return login{}, err
	}
	var stored struct {
		Login login `json:"claudeAiOauth"`
	}
	if err := json.Unmarshal([]byte(text), &stored); err != nil {
		// The parser's error is dropped, because it could quote a token.
		return login{}, errDamagedLogin
	}
	return stored.Login, nil
}

// readLoginJSON reads the login file. On macOS, it falls back to the keychain if the file does not exist.
func readLoginJSON(ctx context.Context, file string) (string, error) {
	text, fileErr := textfile.Read(file)
	if runtime.GOOS != "darwin" || !errors.Is(fileErr, fs.ErrNotExist) {
		return text, fileErr
	}
	const keychainService = "Claude Code-credentials"
	command := exec.CommandContext(ctx, "/usr/bin/security", "find-generic-password", "-s", keychainService, "-w")
	output, err := command.Output()
	if err != nil {
		return "", fileErr
	}
	return string(output), nil
}
