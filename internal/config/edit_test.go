package config_test

import (
	"fmt"
	"regexp"
	"sync"
	"testing"

	"parallel-cc/internal/config"
	"parallel-cc/internal/test/testrig"
)

func TestSetKeepsTheRestOfTheFile(t *testing.T) {
	t.Parallel()
	const mine = `"Mine":{"big":12345678901234567890,"aB":"<é>"}`
	s := given{user: `{` + mine + `,"Providers":{"docker":{"cpu-limit":"broken"}}}`}.sources(t)
	var setters sync.WaitGroup
	for i := range 10 {
		setters.Go(func() {
			if _, err := config.Set(t.Context(), s, fmt.Sprintf("script.key%d", i), []string{"true"}); err != nil {
				t.Error(err)
			}
		})
	}
	setters.Wait()
	for key, texts := range map[string][]string{
		"providers.docker.cpuLimit": {"1"},
		"budget.warning-thresholds": {"0.2, 0.9"},
		"sandbox.env":               {"a=1", "B"},
	} {
		_, err := config.Set(t.Context(), s, key, texts)
		testrig.Must(t, err)
	}
	tree := mustLoad(t, s).Tree().String()
	testrig.Contains(t, tree, mine, `"cpuLimit":1,`, `"warningThresholds":[0.2,0.9]`, `"env":["a=1","B"]`)
	testrig.Equal(t, "keys that were set at once", len(regexp.MustCompile(`"key\d":true`).FindAllString(tree, -1)), 10)
}

func TestSetRefusesAKeyThatOnlyLooksLikeASetting(t *testing.T) {
	t.Parallel()
	s := given{}.sources(t)
	for key, intended := range map[string]string{
		"image":        "providers.docker.image",
		"docker.image": "providers.docker.image",
		"git.gitUser":  "sandbox.gitUser",
	} {
		_, err := config.Set(t.Context(), s, key, []string{"x"})
		testrig.Contains(t, describe(err), fmt.Sprintf("did you mean %q?", intended))
	}
}
