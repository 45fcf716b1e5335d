package workspace

import (
	"fmt"
	"testing"

	"parallel-cc/internal/test/dirsandbox"
	. "parallel-cc/internal/test/testrig"
	"parallel-cc/internal/workspace/transfer"
)

func (f *fixture) newBundle() *transfer.Bundle {
	f.Helper()
	bundle, err := transfer.NewBundle(f.root)
	Must(f, err)
	f.Cleanup(bundle.Close)
	return bundle
}

func TestAnExportHasTheChangesOfBothSidesAndAppliesNone(t *testing.T) {
	f := newCopy(t, "echo ignored >.gitignore")
	f.onHost("echo host >b; echo host >ignored")
	f.inSandbox("echo sandbox >c")
	exporter := NewExporter(f.record)
	bundle := f.newBundle()
	destination := f.root + "/new/results"
	Must(t, exporter.AddCheckoutChanges(t.Context(), bundle, destination))
	Must(t, exporter.AddSandboxChanges(t.Context(), bundle, dirsandbox.Sandbox{}))
	Must(t, exporter.Extract(bundle, destination))
	Equal(t, "the export", f.runScript(destination, "grep . *"), "b:host\nc:sandbox")
	Equal(t, "the checkout", f.onHost("ls"), "a\nb\nignored")
}

func TestAnExportWritesNothingThatGitObeys(t *testing.T) {
	f := newCopy(t, useHooksDir)
	f.inSandbox("echo new >b; " + writeHook + "sandbox")
	f.collect()
	exporter := NewExporter(f.record)
	for destination, want := range map[string]string{
		"/checkout":          "git on the host runs it or reads settings from it",
		"/checkout/.git/new": "it is in a git directory",
		"/state/new":         "it is in parallel-cc's state directory",
	} {
		bundle := f.newBundle()
		Must(t, exporter.AddCollectedChanges(bundle))
		Contains(t, fmt.Sprint(exporter.Extract(bundle, f.root+destination)), "nothing was written", want)
	}
	Equal(t, "the checkout", f.onHost("ls"), "a")
}

func TestACopyOfASnapshotIsExportedAsAPatchAgainstTheSnapshot(t *testing.T) {
	f := newFixture(t, initRepo+"echo out >.gitignore; echo secret >.env")
	f.options.Copy = true
	batch := NewProvisioner(f.plan(), SandboxInfo{Root: f.copyDir()})
	snapshot, err := batch.Snapshot(t.Context(), f.copyDir(), &Buffer{})
	Must(t, err)
	defer snapshot.Close()
	f.onHost("echo later >a")

	inspection, err := snapshot.Inspection(f.root + "/state/task")
	Must(t, err)
	plan, err := inspection.Plan()
	Must(t, err)
	f.upload(plan)
	Equal(t, "the copy", f.inSandbox("cat a; git status --short"), "a\n?? .gitignore")
	f.inSandbox("echo task >>a; echo task >out; echo task >.env")
	f.collect()

	result, err := snapshot.Export(t.Context(), f.record, f.root+"/results")
	Must(t, err)
	Equal(t, "files", result.Files, 2)
	Contains(t, lines(result.Warnings), "which the task could not see: .env")
	Equal(t, "the exported files", f.onHost("LC_ALL=C ls -A ../results/"+ChangedDir), ".env\na")
	Equal(t, "the patched checkout", f.onHost("git restore a; git apply ../results/"+PatchFile+"; cat a .env"),
		"a\ntask\nsecret")
}
