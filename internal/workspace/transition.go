//nolint:revive // This file is temporary, and each forwarder documents itself.
package workspace

// This file keeps the old exported names compiling until the callers are ported. Nothing else may depend on it.

import (
	"context"
	"io"
	"time"

	"parallel-cc/internal/provider"
	"parallel-cc/internal/tunnel"
	"parallel-cc/internal/workspace/bindmount"
	"parallel-cc/internal/workspace/gitsync"
	"parallel-cc/internal/workspace/pattern"
	"parallel-cc/internal/workspace/transfer"
)

type (
	Result  = ApplyResult
	Sandbox = SandboxInfo
)

// Checkouts and paths.

func Find(repo string) (Checkout, error)                 { return FindCheckout(repo) }
func At(top, cwd string) Checkout                        { return NewCheckout(top, cwd) }
func (c Checkout) RefuseIfBroad() error                  { return c.RefuseHomeDir() }
func ResolveNamed(checkout, file string) (string, error) { return ResolveUserPath(checkout, file) }
func Replaced(dir string) error                          { return ReplacedDirError(dir) }
func Matches(lines []string, name string) bool           { return pattern.Compile(lines...).MatchFile(name) }

func (c Checkout) MergeParked(ctx context.Context, ref string) (gitsync.Merged, error) {
	return c.MergePendingRef(ctx, ref)
}

func StaysOut(show []string) func(string, bool) bool {
	return UploadFilter{Show: pattern.Compile(show...)}.Excludes
}

func Select(file, as, stateDir string, show []string) (transfer.Source, []string, error) {
	return UploadFilter{StateDir: stateDir, Show: pattern.Compile(show...)}.Select(file, as)
}

type Witnesses struct{ bindmount.Probe }

func (w Witnesses) Agree(seen []tunnel.File) bool { return w.Matches(seen) }

func (c Checkout) Witnesses(mounts []provider.Mount) Witnesses {
	targets := mapSlice(mounts, func(m provider.Mount) string { return m.Target }) // Or record.Mounts.Targets().
	return Witnesses{bindmount.NewProbe(c.Top, targets)}
}

type Typed struct{ pattern.FlagValue }

func (t Typed) Broadly() []string  { return t.HidePatterns() }
func (t Typed) Narrowly() []string { return t.ShowPatterns() }

func ReadTyped(top string, texts []string) ([]Typed, error) {
	values, err := pattern.ParseFlags(top, texts)
	return mapSlice(values, func(v pattern.FlagValue) Typed { return Typed{v} }), err
}

func Unmatched(top string, values []Typed) []string {
	return pattern.Unmatched(top, mapSlice(values, func(t Typed) pattern.FlagValue { return t.FlagValue }))
}

func mapSlice[A, B any](in []A, convert func(A) B) []B {
	var out []B
	for _, a := range in {
		out = append(out, convert(a))
	}
	return out
}

// Workspace holds, in one place, the values that a ported caller holds itself.
type Workspace struct {
	*Record
	*Status                       // record.Status
	MountRecords  bindmount.Table // record.Mounts
	Notices       []string        // provisioner.Warnings()
	GitIsReadOnly bool            // provisioner.GitIsReadOnly()

	inspection  *Inspection
	provisioner *Provisioner
	snapshot    *Snapshot
	syncer      *Syncer
	watch       bool
	before      *FileScan
}

func (w *Workspace) setRecord(r *Record) *Workspace {
	w.Record = r
	w.Status = &r.Status
	w.MountRecords = r.Mounts
	return w
}

func (w *Workspace) copyWarnings() {
	w.Notices = w.provisioner.Warnings()
	w.GitIsReadOnly = w.provisioner.GitIsReadOnly()
}

// inspected fills in the only fields that callers read before Mounts. A ported caller reads them from the Inspection.
func (w *Workspace) inspected(in *Inspection, err error) (*Workspace, error) {
	if err != nil {
		return nil, err
	}
	w.inspection = in
	return w.setRecord(&Record{Checkout: in.Checkout, Repos: in.Repos, Copy: in.IsCopy()}), nil
}

// Inspecting, planning and provisioning.

type Options struct {
	Copy, NoApply bool
	Rules
	HideSecrets, Mounted, Watch bool
	Credentials                 []string
	Identity                    gitsync.Identity
	Mounts                      []provider.Mount
	GuestPath                   string
}

func Open(ctx context.Context, checkout Checkout, dir string, o Options) (*Workspace, error) {
	return (&Workspace{watch: o.Watch}).inspected(Inspect(ctx, checkout.Top, dir, InspectOptions{
		Copy: o.Copy, NoApply: o.NoApply, Rules: o.Rules, HideSecrets: o.HideSecrets, Credentials: o.Credentials,
		Mounts: o.Mounts, ReuseDir: o.Mounted, GitIdentity: o.Identity, GuestPath: o.GuestPath,
	}))
}

func (s *Snapshot) Open(dir string) (*Workspace, error) {
	return (&Workspace{snapshot: s}).inspected(s.Inspection(dir))
}

func (w *Workspace) Mounts() ([]provider.Mount, error) {
	plan, err := w.inspection.Plan()
	if err != nil {
		return nil, err
	}
	w.provisioner = NewProvisioner(plan, SandboxInfo{}) // Pass what the caller now assigns to work.Sandbox.
	w.setRecord(w.provisioner.Record()).copyWarnings()
	return plan.Mounts, nil
}

func (w *Workspace) Fill(ctx context.Context) error {
	err := w.provisioner.PrepareBindMount(ctx)
	if w.watch && !w.Copy { // Options.Watch is gone: the caller scans, in the same goroutine, and keeps the scan.
		w.Watch(ctx)
	}
	return err
}

func (w *Workspace) Send(ctx context.Context, box transfer.Box, workdir string, log provider.Log) error {
	defer w.copyWarnings()
	return w.provisioner.Upload(ctx, box, workdir, log)
}

func (w *Workspace) Snapshot(ctx context.Context, workdir string, log provider.Log) (*Snapshot, error) {
	defer w.copyWarnings()
	return w.provisioner.Snapshot(ctx, workdir, log)
}

func (w *Workspace) ForbidGit(reason string) {
	w.provisioner.MakeGitReadOnly(reason)
	w.copyWarnings()
}

func (w *Workspace) Relocate(root, guest string) {
	w.provisioner.UseContainer(w.Sandbox.Container, root, guest)
}

func (w *Workspace) UserConfig(ctx context.Context) string { return w.provisioner.GitUserConfig(ctx) }
func (w *Workspace) Secrets() []string                     { return w.provisioner.HiddenSecrets() }

// The record. Save, Reload, Root, NeedsSandbox, CheckOrigin and PrepareRestart keep their names.

func Load(dir string) (*Workspace, error) {
	r, err := LoadRecord(dir)
	if r == nil {
		return nil, err
	}
	return new(Workspace).setRecord(r), nil
}

func (w *Workspace) HasIdentity() bool                       { return w.HasOrigin() }
func (w *Workspace) Uncollect() error                        { return w.DropCollected() }
func (w *Workspace) StoreEnvFiles(names []string) error      { return w.AddEnvFiles(names) }
func (w *Workspace) ProtectiveMounts() []tunnel.WatchedMount { return w.Record.Mounts.Protective() }
func (w *Workspace) ReplacedMountPoint() string              { return w.Record.Mounts.ReplacedPoint() }

// Checks around a command.

func (w *Workspace) MarkIdle()                        { NewGuard(w.Record).MarkIdle() }
func (w *Workspace) NewGuardsTime() (time.Time, bool) { return NewGuard(w.Record).NewFilesSince() }
func (w *Workspace) Withholder() func(string) bool    { return NewSecretFilter(w.Record).Match }

func (w *Workspace) MarkBusy(backUp bool) error {
	return NewGuard(w.Record).MarkBusy(BusyOptions{BackUp: backUp})
}

func (w *Workspace) PrivateFiles(ctx context.Context, privacy Privacy) ([]PrivateFile, error) {
	return FindPrivateFiles(ctx, w.Record, privacy)
}

func (w *Workspace) NoteOwnFiles(ctx context.Context, privacy Privacy) error {
	return RecordOwnFiles(ctx, w.Record, privacy)
}

func (w *Workspace) SecretBlobs(ctx context.Context) (map[string]bool, error) {
	return NewSecretFilter(w.Record).BlobIDs(ctx)
}

// Collecting and syncing.

type Landing struct {
	Label  string // The session's ID, which NewPending and NewSyncer take.
	Lock   LockFunc
	Ledger string
	Force  bool
}

func (l Landing) options() ApplyOptions {
	return ApplyOptions{Lock: l.Lock, LedgerFile: l.Ledger, Force: l.Force}
}

func (w *Workspace) Collect(ctx context.Context, box transfer.Box) ([]string, error) {
	return Collect(ctx, w.Record, box)
}

func (w *Workspace) CollectLive(ctx context.Context, box transfer.Box) ([]string, error) {
	return CollectLive(ctx, w.Record, box)
}

func (w *Workspace) SyncOut(ctx context.Context, box transfer.Box, how Landing) (Result, error) {
	w.syncer = NewSyncer(w.Record, how.Label)
	return w.syncer.ToHost(ctx, box, how.options())
}

func (w *Workspace) SyncIn(ctx context.Context, box transfer.Box, _ string) error {
	return w.syncer.ToSandbox(ctx, box) // This must be the syncer that ran ToHost.
}

// Pending changes. The methods that are given "" here do not use the session's ID.

func (w *Workspace) pending(id string) Pending { return NewPending(w.Record, id) }

func (w *Workspace) HasWork() bool                            { return w.pending("").HasChanges() }
func (w *Workspace) UsedGit() bool                            { return w.pending("").HasGitChanges() }
func (w *Workspace) PendingRefs() []string                    { return w.pending("").ChangedRefs() }
func (w *Workspace) DropIfIdle()                              { w.pending("").DropIfTrivial() }
func (w *Workspace) Pin(ctx context.Context, id string) error { return w.pending(id).Pin(ctx) }
func (w *Workspace) PinLater(ctx context.Context, id string)  { w.pending(id).PinLater(ctx) }
func (w *Workspace) Forget(ctx context.Context) error         { return w.pending("").Discard(ctx) }
func (w *Workspace) Watch(ctx context.Context)                { w.before = ScanFiles(ctx, w.Record) }
func (w *Workspace) Review(ctx context.Context) Review        { return w.pending("").Review(ctx, w.before) }

// RemoveScratch has no exported successor. Setting Waiting and Behind, RemoveScratch and Pin are now one call:
// Pending.KeepForRetry after an interrupt, and Pending.KeepForUser otherwise.
func (w *Workspace) RemoveScratch() { w.pending("").removeScratchRepos() }

func ForgetDamaged(ctx context.Context, checkout, dir, id string) {
	DiscardDamaged(ctx, checkout, dir, id)
}

func (w *Workspace) Diff(ctx context.Context, out io.Writer, args ...string) error {
	return w.pending("").Diff(ctx, out, args...)
}

func (w *Workspace) Land(ctx context.Context, how Landing) (Result, error) {
	return w.pending(how.Label).Apply(ctx, how.options())
}

func (w *Workspace) LandBranch(ctx context.Context, how Landing, branch string) (Result, error) {
	return w.pending(how.Label).ImportBranch(ctx, how.options(), branch)
}

// Exporting.

func (w *Workspace) Export(ctx context.Context, dir string) (int, []string, error) {
	result, err := w.snapshot.Export(ctx, w.Record, dir)
	return result.Files, result.Warnings, err
}

func (w *Workspace) ChangedSince(ctx context.Context, _ time.Time, dir string, bundle *transfer.Bundle) error {
	return NewExporter(w.Record).AddCheckoutChanges(ctx, bundle, dir) // The time was always record.Started.
}

func (w *Workspace) Unlanded(ctx context.Context, box transfer.Box, bundle *transfer.Bundle) error {
	if box == nil {
		return NewExporter(w.Record).AddCollectedChanges(bundle)
	}
	return NewExporter(w.Record).AddSandboxChanges(ctx, bundle, box)
}

func (w *Workspace) Extract(bundle *transfer.Bundle, dir string) error {
	return NewExporter(w.Record).Extract(bundle, dir)
}
