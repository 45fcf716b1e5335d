// Package broker adds the user's credentials, on the host, to a sandbox's
// requests. The sandbox holds only placeholders.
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
	"strings"
	"time"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/textfile"
)

// The variables from which Claude Code takes its endpoint and its credential.
const (
	BaseURLVariable = "ANTHROPIC_BASE_URL"
	KeyVariable     = "ANTHROPIC_API_KEY"
	GatewayVariable = "ANTHROPIC_AUTH_TOKEN"
	OAuthVariable   = "CLAUDE_CODE_OAUTH_TOKEN"
	HeadersVariable = "ANTHROPIC_CUSTOM_HEADERS"
)

const renewRemedy = "run `claude` on this machine to renew it; or for a token that lasts, run `claude setup-token` and set " + OAuthVariable

// Credential is the user's access to the model.
type Credential struct {
	// Variable is the one in which a sandbox gets its placeholder.
	Variable string
	// Secret is asked for each request.
	Secret func(context.Context) (string, error)
}

// apiKey finds the bearer token of a gateway, or else a key. Whoever has set both
// has the key for Anthropic itself, and a gateway must not learn it.
func apiKey(getenv func(string) string) (Credential, error) {
	for _, name := range []string{GatewayVariable, KeyVariable} {
		if strings.TrimSpace(getenv(name)) != "" {
			return fromVariable(getenv, name)
		}
	}
	return Credential{}, hint.New(KeyVariable+" is not set", "set it; or to use your Claude subscription, pass --auth-method oauth")
}

// subscription finds its token, or else Claude Code's login on this machine.
func subscription(ctx context.Context, getenv func(string) string) (Credential, error) {
	if strings.TrimSpace(getenv(OAuthVariable)) != "" {
		return fromVariable(getenv, OAuthVariable)
	}
	file := LoginFile(getenv)
	c := Credential{OAuthVariable, func(ctx context.Context) (string, error) { return readLogin(ctx, file) }}
	_, err := c.Secret(ctx)
	return c, err
}

func fromVariable(getenv func(string) string, name string) (Credential, error) {
	secret, err := CleanSecret(name, getenv(name))
	return Credential{name, func(context.Context) (string, error) { return secret, nil }}, err
}

// CleanSecret trims a token, and refuses one that no header could carry.
func CleanSecret(source, secret string) (string, error) {
	if secret = strings.TrimSpace(secret); strings.ContainsFunc(secret, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "", hint.New(source+" holds a space, a line break or another character that no token has", "copy the token again")
	}
	return secret, nil
}

// LoginFile is where Claude Code keeps its login on this machine.
func LoginFile(getenv func(string) string) string {
	home := getenv("HOME")
	if runtime.GOOS == "windows" {
		home = getenv("USERPROFILE")
	}
	return filepath.Join(cmp.Or(getenv("CLAUDE_CONFIG_DIR"), filepath.Join(home, ".claude")), ".credentials.json")
}

// errDamagedLogin may pass, since Claude Code can be in the middle of writing it.
var errDamagedLogin = errors.New("it is damaged")

// readLogin never looks at the refresh token. Using that would rotate it, and
// so log the user out here.
func readLogin(ctx context.Context, file string) (string, error) {
	text, err := textfile.Read(file)
	if errors.Is(err, fs.ErrNotExist) && runtime.GOOS == "darwin" {
		if stored, failure := exec.CommandContext(ctx, "/usr/bin/security", "find-generic-password", "-s", "Claude Code-credentials", "-w").Output(); failure == nil {
			text, err = string(stored), nil
		}
	}
	var stored struct {
		Login struct {
			AccessToken string `json:"accessToken"`
			ExpiresAt   int64  `json:"expiresAt"`
		} `json:"claudeAiOauth"`
	}
	if err == nil && json.Unmarshal([]byte(text), &stored) != nil { // its error could quote a token
		err = errDamagedLogin
	}
	switch login := stored.Login; {
	case errors.Is(err, fs.ErrNotExist) || (err == nil && login.AccessToken == ""):
		return "", hint.New("there is no Claude login in "+file+", and "+OAuthVariable+" is not set", "log in with `claude`; or run `claude setup-token` and set that variable")
	case err != nil:
		return "", hint.With(fmt.Errorf("read the Claude login in %s: %w", file, err), renewRemedy)
	case login.ExpiresAt != 0 && time.Now().UnixMilli() >= login.ExpiresAt:
		return "", hint.New("the Claude login on this machine has expired", renewRemedy)
	}
	return CleanSecret(file, stored.Login.AccessToken)
}
