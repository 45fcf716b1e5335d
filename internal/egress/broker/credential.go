package broker

import (
	"context"
	"net/http"
	"strings"

	"parallel-cc/internal/hint"
)

// AuthMethod selects the kind of credential for the model API.
type AuthMethod int

const (
	// AuthAPIKey uses an API key, or the bearer token of an API gateway.
	AuthAPIKey AuthMethod = iota
	// AuthOAuth uses a Claude subscription.
	AuthOAuth
)

// Credential is the user's access to the model API.
type Credential struct {
	// Variable is the environment variable in which the sandbox gets the placeholder.
	Variable string
	// Secret returns the real credential. It is called for each request, because a login can be renewed during a run.
	Secret func(context.Context) (string, error)
}

// authorize puts a secret in the header that suits this kind of credential.
func (c Credential) authorize(header http.Header, secret string) {
	if c.Variable == KeyVariable {
		header.Set("X-Api-Key", secret)
		return
	}
	header.Set("Authorization", "Bearer "+secret)
}

func findCredential(ctx context.Context, getenv func(string) string, method AuthMethod) (Credential, error) {
	if method == AuthOAuth {
		return findSubscription(ctx, getenv)
	}
	return findAPIKey(getenv)
}

// findAPIKey prefers an API gateway's bearer token to an API key. If both are set,
// the key is for Anthropic itself, and the gateway must not learn the key.
func findAPIKey(getenv func(string) string) (Credential, error) {
	for _, name := range []string{GatewayVariable, KeyVariable} {
		if value := strings.TrimSpace(getenv(name)); value != "" {
			return staticCredential(name, value)
		}
	}
	return Credential{}, hint.New(KeyVariable+" is not set",
		"set it to your API key, or pass --auth-method oauth to use your Claude subscription")
}

// findSubscription prefers a token in the environment to Claude Code's stored login.
func findSubscription(ctx context.Context, getenv func(string) string) (Credential, error) {
	if value := strings.TrimSpace(getenv(OAuthVariable)); value != "" {
		return staticCredential(OAuthVariable, value)
	}
	store := newLoginStore(getenv)
	// Reading the login now reports a missing or expired login before a sandbox is created.
	if _, err := store.accessToken(ctx); err != nil {
		return Credential{}, err
	}
	return Credential{Variable: OAuthVariable, Secret: store.accessToken}, nil
}

func staticCredential(variable, value string) (Credential, error) {
	secret, err := CleanSecret(variable, value)
	if err != nil {
		return Credential{}, err
	}
	return Credential{Variable: variable, Secret: func(context.Context) (string, error) { return secret, nil }}, nil
}
