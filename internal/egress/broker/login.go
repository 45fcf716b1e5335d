package broker

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"runtime"
	"time"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/hostenv"
	"parallel-cc/internal/textfile"
)

const (
	tokenRemedy = "run `claude setup-token` and set " + OAuthVariable + " to the token that it prints"
	loginRemedy = "run `claude auth login` on the host, or " + tokenRemedy
)

// errDamagedLogin means that the stored login is not valid JSON.
// The condition may be temporary, because Claude Code may be in the middle of writing the file.
var errDamagedLogin = errors.New("it is not valid JSON")

// login is the part of Claude Code's stored login that the broker reads. It leaves out the refresh
// token on purpose: using that token would rotate it, and so log the user out on the host.
type login struct {
	AccessToken string `json:"accessToken"`
	// ExpiresAt is in Unix milliseconds. It is zero if the token does not expire.
	ExpiresAt int64 `json:"expiresAt"`
}

// LoginFile returns the path of the file in which Claude Code stores its login on the host.
func LoginFile(getenv func(string) string) string {
	dir := cmp.Or(customLoginDir(getenv), filepath.Join(getenv(hostenv.HomeVariable()), ".claude"))
	return filepath.Join(dir, ".credentials.json")
}

// customLoginDir returns the directory that selects one of the user's logins, or "" for the default login.
func customLoginDir(getenv func(string) string) string {
	return cmp.Or(getenv("CLAUDE_SECURESTORAGE_CONFIG_DIR"), getenv("CLAUDE_CONFIG_DIR"))
}

// loginStore holds the places in which Claude Code stores its login on the host.
type loginStore struct {
	// keychain is nil except on macOS.
	keychain *keychainItem
	file     string
}

func newLoginStore(getenv func(string) string) loginStore {
	store := loginStore{file: LoginFile(getenv)}
	if runtime.GOOS == "darwin" {
		store.keychain = newKeychainItem(securityProgram, getenv)
	}
	return store
}

// accessToken returns the access token of the stored login, unless the token has expired.
func (s loginStore) accessToken(ctx context.Context) (string, error) {
	stored, err := s.read(ctx)
	if err != nil {
		return "", err
	}
	if stored.AccessToken == "" {
		return "", hint.New("there is no Claude login in "+s.places()+", and "+OAuthVariable+" is not set", loginRemedy)
	}
	if stored.ExpiresAt != 0 && time.Now().UnixMilli() >= stored.ExpiresAt {
		return "", hint.New("the Claude login on the host has expired",
			"run `claude` on the host to renew it, or for long runs, "+tokenRemedy)
	}
	return CleanSecret("the Claude login", stored.AccessToken)
}

func (s loginStore) places() string {
	if s.keychain == nil {
		return s.file
	}
	return "the keychain or " + s.file
}

// read returns the zero login if none is stored. The keychain comes first, because Claude Code uses the file only when
// it cannot use the keychain, and so the file may hold an old login.
func (s loginStore) read(ctx context.Context) (login, error) {
	if s.keychain == nil {
		return s.readFile()
	}
	text, keychainErr := s.keychain.read(ctx)
	if keychainErr == nil {
		return parseLogin(text, "the keychain")
	}
	if ctx.Err() != nil {
		return login{}, context.Cause(ctx)
	}
	stored, err := s.readFile()
	if err != nil || stored.AccessToken != "" || errors.Is(keychainErr, fs.ErrNotExist) {
		return stored, err
	}
	return login{}, hint.With(unreadableLoginError("the keychain", keychainErr),
		"run `security unlock-keychain`, or "+tokenRemedy)
}

func (s loginStore) readFile() (login, error) {
	text, err := textfile.Read(s.file)
	if errors.Is(err, fs.ErrNotExist) {
		return login{}, nil
	}
	if err != nil {
		return login{}, hint.With(unreadableLoginError(s.file, err), loginRemedy)
	}
	return parseLogin(text, s.file)
}

// parseLogin decodes a stored login. place says where the text comes from.
func parseLogin(text, place string) (login, error) {
	var stored struct {
		Login login `json:"claudeAiOauth"`
	}
	if err := json.Unmarshal([]byte(text), &stored); err != nil {
		// The parser's error is dropped, because it could quote a token.
		return login{}, hint.With(unreadableLoginError(place, errDamagedLogin), loginRemedy)
	}
	return stored.Login, nil
}

func unreadableLoginError(place string, cause error) error {
	return fmt.Errorf("cannot read the Claude login in %s: %w", place, cause)
}
