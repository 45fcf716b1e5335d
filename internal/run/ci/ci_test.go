package ci

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"parallel-cc/internal/hostenv"
	. "parallel-cc/internal/test/testrig"
)

func TestVariablesHoldNoCredential(t *testing.T) {
	t.Parallel()
	checkout := TempDir(t)
	env := hostenv.New([]string{
		"CI=true", "CI_COMMIT_SHA=abc", "CI_SERVER_URL=https://git.example", "CI_PROJECT_DIR=" + checkout, "RUNNER_OS=macOS",
		"CI_JOB_TOKEN=x", "CI_REGISTRY_PASSWORD=x", "CI_REPOSITORY_URL=https://git.example/a.git", "CI_MY_SETTING=x",
		"CI_ENVIRONMENT_URL=https://user:x@app.example", "CI_PAGES_URL=https://app.example/?token=x",
		"GITHUB_TOKEN=x", "GITHUB_ENV=/x", "GITHUB_PATH=/x", "GITHUB_STATE=/x", "ACTIONS_RUNTIME_TOKEN=x",
	})
	Equal(t, "the variables", strings.Join(Variables(env, checkout, "/workspace"), " "),
		"CI=true CI_COMMIT_SHA=abc CI_SERVER_URL=https://git.example CI_PROJECT_DIR=/workspace RUNNER_OS=Linux")
	for _, name := range slices.Concat(gitHubNames(), gitLabNames()) {
		for _, word := range []string{"TOKEN", "PASSWORD", "JWT", "KEY", "SECRET"} {
			Equal(t, name+" contains "+word, strings.Contains(name, word), false)
		}
	}
}

func TestAnOutputFileInTheCheckoutCannotBeRedirected(t *testing.T) {
	t.Parallel()
	checkout := TempDir(t)
	outside := filepath.Join(TempDir(t), "profile")
	Write(t, outside, "mine\n")
	output := filepath.Join(checkout, "output")
	env := hostenv.New([]string{"GITHUB_OUTPUT=" + output})
	files, err := OpenFiles(env, checkout)
	Must(t, err)

	Must(t, os.Rename(output, output+".moved"))
	Must(t, os.Symlink(outside, output))
	Must(t, files.Outputs[0].Append([]byte("a=1")))
	Equal(t, "the file that was opened", Read(t, output+".moved"), "a=1\n")
	Equal(t, "the link's target", Read(t, outside), "mine\n")

	_, err = OpenFiles(env, checkout)
	Contains(t, fmt.Sprint(err), "GITHUB_OUTPUT", "not a regular file")
}
