package workspace

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "parallel-cc/internal/test/testrig"
	"parallel-cc/internal/workspace/protect"
)

// everyKey is a workspace.json that has every key of the format, apart from the optional keys of a repository.
const everyKey = `{"version":1,"checkout":"/c","copy":true,"noApply":true,"started":"2020-01-02T03:04:05Z",` +
	`"repos":[{"checkout":"/c","path":".","gitDir":"/c/.git","commonDir":"/c/.git","hashSize":20,"paused":"/s/p"}],` +
	`"guards":[{"path":"hooks","watchOnly":true,"fingerprint":"f"}],"skip":["skipped"],"forbidden":["state"],` +
	`"sandbox":{"image":"i","user":"u","runtime":"r","remote":true,"container":"c","root":"/r"},` +
	`"rules":{"hide":["h"],"show":["s"],"exclude":["e"],"envFiles":["v"],"stateDir":"/s"},` +
	`"rounds":2,"behind":true,"gitSettings":"true 1","waiting":true,` +
	`"origin":{"checkout":{"number":1,"handle":"h"},"repository":{"number":2}},` +
	`"mounts":[{"source":"/m","target":"/t","point":"/p","isDir":true,"role":"protective","identity":{"number":3}}],` +
	`"ownFiles":[{"name":".env","stamp":"1 2","seenByAgent":true}]}`

func TestEveryStoredKeySurvivesLoadingAndSaving(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	file := storage(dir).recordFile()
	Write(t, file, everyKey)
	record, err := LoadRecord(dir)
	Must(t, err)
	Must(t, os.Remove(file))
	Must(t, record.Save())
	Equal(t, "the saved record", Read(t, file), everyKey)
}

func TestADamagedOrNewerRecordIsRefused(t *testing.T) {
	t.Parallel()
	for content, want := range map[string]string{`{"version":2}`: "a newer version of parallel-cc", `{`: "unexpected end"} {
		dir := t.TempDir()
		Write(t, storage(dir).recordFile(), content)
		_, err := LoadRecord(dir)
		Contains(t, fmt.Sprint(err), "workspace.json", want)
	}
}

func TestChangesStoredByTheFirstReleaseCanBeApplied(t *testing.T) {
	// The dates give the commit the id that the stored changes build on.
	f := newFixture(t, `git init -q --template= -b main; echo one >a; git add a
		GIT_AUTHOR_DATE='1700000000 +0000' GIT_COMMITTER_DATE='1700000000 +0000' git commit -qm first`)
	stored := filepath.Join(ModuleRoot(t), "testdata", "formats", "workspace-v1", "workspace")
	Must(t, os.CopyFS(f.storageDir(), os.DirFS(stored)))
	file := storage(f.storageDir()).recordFile()
	paths := strings.NewReplacer("CHECKOUT", f.checkout, "STATE", f.options.Rules.StateDir)
	Write(t, file, paths.Replace(Read(t, file)))

	f.switchProcess()
	Equal(t, "the status", f.record.Status, Status{AwaitsUser: true})
	Equal(t, "whether it identifies the checkout", f.record.HasOrigin(), false)
	Must(t, f.record.CheckOrigin())
	Equal(t, "files", f.apply().Files, 2)
	Equal(t, "the log", f.hostLog(), "second first")
	Equal(t, "the status", f.onHost("git status --short"), "?? b")
}

func TestTheProtectiveMountsOfAnOlderRecordAreInferred(t *testing.T) {
	f := newBindMount(t, useHooksDir+writeHook+"mine")
	f.record.Mounts = nil
	f.record.protection.files = append(f.record.protection.files, protect.File{Path: "later"})
	Must(t, f.record.Save())
	f.onHost("touch later")
	f.switchProcess()
	Equal(t, "the targets", words(f.record.Mounts.Targets()[:2]), "/workspace /workspace/.git")
	Equal(t, "the hooks are protected", f.record.Mounts.Protects(f.checkout+"/hooks"), true)
	Equal(t, "a file that came later is protected", f.record.Mounts.Protects(f.checkout+"/later"), false)
}

func TestReloadPicksUpWhatAnotherProcessStored(t *testing.T) {
	f := newCopy(t, "")
	first := f.record
	f.switchProcess()
	f.record.Status.LeftInSandbox = true
	Must(t, f.record.Save())
	Must(t, f.record.AddEnvFiles([]string{"vars"}))
	f.collect()

	Must(t, first.Reload())
	Equal(t, "the status", first.Status, Status{LeftInSandbox: true})
	Equal(t, "the env files", words(first.Rules.EnvFiles), "vars")
	Equal(t, "whether the collected changes were dropped", first.NeedsSandbox(), true)
	Must(t, f.pending().Discard(t.Context()))
	Contains(t, fmt.Sprint(first.Reload()), "is missing or damaged")
}

func TestARestartLeavesNoStubForADeletedHiddenFile(t *testing.T) {
	f := newFixture(t, initRepo+"echo secret >.env")
	f.options.Rules.Hide = []string{".env"}
	f.startBindMount()
	f.onHost("rm .env")
	f.switchProcess()
	placeholders, err := f.record.PrepareRestart()
	Must(t, err)
	Equal(t, "the checkout during the restart", f.onHost("git status --short"), "?? .env")
	placeholders.Remove()
	Equal(t, "the checkout afterwards", f.onHost("git status --short"), "")
}
