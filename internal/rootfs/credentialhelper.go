//go:build linux && (amd64 || arm64)

package rootfs

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"

	"parallel-cc/internal/hostenv"
)

// helperTimeout leaves the user time to unlock a keyring.
const helperTimeout = 2 * time.Minute

// askCredentialHelper returns the login that a docker-credential-NAME program has for a server, which may be empty.
func askCredentialHelper(ctx context.Context, env hostenv.Env, name, server string) (authn.AuthConfig, error) {
	program := "docker-credential-" + name
	path, ok := findProgram(env, program)
	if !ok {
		return authn.AuthConfig{}, fmt.Errorf("the credential helper %q is not on PATH", program)
	}
	ctx, cancel := context.WithTimeout(ctx, helperTimeout)
	defer cancel()
	command := exec.CommandContext(ctx, path, "get")
	command.Env = env.Select(func(string) bool { return true })
	command.Stdin = strings.NewReader(server)
	command.WaitDelay = time.Second

	// No error quotes the output, because it may hold the secret.
	output, err := command.Output()
	if err != nil && bytes.Contains(output, []byte("credentials not found")) {
		return authn.AuthConfig{}, nil
	}
	if err != nil {
		return authn.AuthConfig{}, fmt.Errorf("`%s get` failed for %s: %w", program, server, err)
	}
	var reply struct{ Username, Secret string }
	if json.Unmarshal(output, &reply) != nil {
		return authn.AuthConfig{}, fmt.Errorf("`%s get` did not print valid JSON for %s", program, server)
	}
	if reply.Username == "<token>" {
		return authn.AuthConfig{IdentityToken: reply.Secret}, nil
	}
	return authn.AuthConfig{Username: reply.Username, Password: reply.Secret}, nil
}

// findProgram searches the PATH of env. It skips relative directories, through which a checkout could supply a program.
func findProgram(env hostenv.Env, name string) (string, bool) {
	for _, dir := range filepath.SplitList(env.Get("PATH")) {
		if !filepath.IsAbs(dir) {
			continue
		}
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return path, true
		}
	}
	return "", false
}
