package gitsync

import (
	"path/filepath"
	"strings"
	"testing"

	"parallel-cc/internal/test/testrig"
	"parallel-cc/internal/workspace/gitsync/gitconfig"
)

func TestAnyValueStaysOneSetting(t *testing.T) {
	t.Parallel()
	const (
		key   = `remote.a"]\.b.url`
		value = "x\"\n[core]\n\tfsmonitor = evil \\ #;"
	)
	neutral, err := NewNeutral(t.TempDir(), t.TempDir())
	testrig.Must(t, err)
	config, err := parseConfig(t.Context(), neutral, gitconfig.Config{{Key: key, Value: value}}.String())
	testrig.Must(t, err)
	testrig.Equal(t, "settings", len(config), 1)
	testrig.Equal(t, "value", config.Get(key), value)
}

func TestNoRemoteIsReachedThroughAProgramInTheCheckout(t *testing.T) {
	t.Parallel()
	top := testrig.TempDir(t)
	git := newHostGit(top, filepath.Join(top, ".git")).WithWorkTree(top)
	_, err := git.Run(t.Context(), "init")
	testrig.Must(t, err)
	testrig.Write(t, filepath.Join(top, "helper"), "")
	_, err = git.Run(t.Context(), "config", "credential.helper", "!sh helper")
	testrig.Must(t, err)
	_, err = git.Run(t.Context(), "push", "origin")
	testrig.Contains(t, err.Error(), "credential.helper runs", "is in the checkout")
}

func TestIgnoredAppliesTheGivenRules(t *testing.T) {
	t.Parallel()
	scratch := filepath.Join(t.TempDir(), "scratch")
	ignoreFiles := map[string][]byte{"sub": []byte("*.log\n")}
	names := []string{"a.log", "sub/a.log", "odd[1]", "odd1"}
	ignored, err := Ignored(t.Context(), t.TempDir(), scratch, ExactPattern("odd[1]"), ignoreFiles, names)
	testrig.Must(t, err)
	testrig.Equal(t, "ignored", strings.Join(sortedKeys(ignored), " "), "odd[1] sub/a.log")
}
