package workspace

import (
	"fmt"
	"testing"

	"parallel-cc/internal/provider"
	. "parallel-cc/internal/test/testrig"
	"parallel-cc/internal/workspace/pattern"
)

// privateTargets returns the paths in the sandbox that must be hidden from a command.
func (f *fixture) privateTargets(privacy Privacy) string {
	f.Helper()
	files, err := FindPrivateFiles(f.Context(), f.record, privacy)
	Must(f, err)
	var targets []string
	for _, file := range files {
		targets = append(targets, file.Target)
	}
	return words(targets)
}

func TestSecretsThatAppearAfterTheSandboxArePrivate(t *testing.T) {
	f := newFixture(t, initRepo+"mkdir ../home")
	f.options.Mounts = []provider.Mount{{Source: f.root + "/home", Target: "/data"}}
	f.startBindMount()
	f.onHost("touch .env vars ../home/login")
	Must(t, f.record.AddEnvFiles([]string{"vars"}))
	f.switchProcess()
	Equal(t, "for a plain command", f.privateTargets(Privacy{}), "")
	agent := Privacy{Agent: true, HideSecrets: true, Credentials: []string{f.root + "/home/login"}}
	Equal(t, "for an agent", f.privateTargets(agent), "/workspace/.env /workspace/vars /data/login")
}

func TestASecretThatTheSandboxWroteStaysVisibleUntilItChanges(t *testing.T) {
	f := newBindMount(t, "")
	command := Privacy{HideSecrets: true}
	agent := Privacy{HideSecrets: true, Agent: true}
	f.inSandbox("echo generated >.env")
	Must(t, RecordOwnFiles(t.Context(), f.record, command))
	f.switchProcess()
	Equal(t, "for a plain command", f.privateTargets(command), "")
	Equal(t, "for an agent", f.privateTargets(agent), "/workspace/.env")

	Must(t, RecordOwnFiles(t.Context(), f.record, agent))
	Equal(t, "for an agent that wrote it", f.privateTargets(agent), "")
	f.onHost("echo real >.env")
	Equal(t, "after the user's edit", f.privateTargets(command), "/workspace/.env")
}

func TestTheSecretFilterKnowsTheContentOfReadableSecrets(t *testing.T) {
	f := newFixture(t, initRepo+"echo secret >.env; cp a .env.local; echo hidden >notes")
	f.options.Rules.Hide = []string{"notes"}
	f.options.Rules.Show = []string{".env"}
	f.startBindMount()
	filter := NewSecretFilter(f.record)
	for name, want := range map[string]bool{".env": true, "notes": true, "a": false} {
		Equal(t, name, filter.Match(name), want)
	}
	ids, err := filter.BlobIDs(t.Context())
	Must(t, err)
	Equal(t, "the ids", fmt.Sprint(ids), fmt.Sprint(map[string]bool{f.onHost("git hash-object .env"): true}))
}

func TestAnUploadedDirectoryLosesItsSecretsAndGitDirectories(t *testing.T) {
	f := newFixture(t, "mkdir .git state; touch .git/config .env .env.shown file")
	filter := UploadFilter{StateDir: f.checkout + "/state", Show: pattern.Compile(".env.shown")}
	source, omitted, err := filter.Select(f.checkout, "target")
	Must(t, err)
	Equal(t, "the uploaded paths", words(source.Names), ". .env.shown file")
	Equal(t, "the omitted paths", words(omitted), ".env .git state")

	source, _, err = filter.Select(f.checkout+"/.env", "target")
	Must(t, err)
	Equal(t, "a file that the user named", words(source.Names), ".env")
}
