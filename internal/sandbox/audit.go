package sandbox

import (
	"context"
	"fmt"
	"path"
	"slices"

	"parallel-cc/internal/audit"
	"parallel-cc/internal/egress/proxy"
	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/tunnel"
)

// AuditContext is what an audit must know of its command.
type AuditContext struct {
	// Brokered names the hosts that the command can reach through a broker.
	Brokered []string
	// OwnFiles are the files that parallel-cc may yet write to the home directory. The report leaves out each one that
	// ends up with exactly this content.
	OwnFiles []client.File
}

// runningAudit is what the owner of an audited run remembers while the command runs.
type runningAudit struct {
	AuditContext
	report *audit.Report
	// home is the state of the home directory before the command.
	home audit.HomeScan
}

// BeginAudit records the state that an audited command starts from, and does nothing for any other run. Call it after
// the last write to the sandbox's home directory, apart from the command's OwnFiles.
func (o *Owned) BeginAudit(ctx context.Context, command AuditContext) error {
	if !o.spec.Workspace.Rules.Audit {
		return nil
	}
	mounts := o.spec.Workspace.Mounts
	home, err := audit.ScanHome(ctx, o.guest, mounts, o.mountedPNPMStore())
	if err != nil {
		return fmt.Errorf("list the sandbox's home directory for the audit: %w", err)
	}
	report := audit.New()
	report.Secrets, err = audit.ListSecrets(ctx, o.work, resolvedSources(mounts))
	if err != nil {
		return fmt.Errorf("list the secret files for the audit: %w", err)
	}
	if err := report.Save(o.dir.AuditFile()); err != nil {
		return fmt.Errorf("store the audit's report: %w", err)
	}
	o.audit = &runningAudit{AuditContext: command, report: report, home: home}
	return nil
}

// mountedPNPMStore returns the one store of a package manager that is outside the home directory, or "".
func (o *Owned) mountedPNPMStore() string {
	isStore := func(mount provider.Mount) bool { return mount.Target == o.spec.PNPMStore && mount.Writable }
	if !slices.ContainsFunc(o.applied.Mounts, isStore) {
		return ""
	}
	return o.spec.PNPMStore
}

func resolvedSources(mounts []provider.Mount) []string {
	var sources []string
	for _, mount := range mounts {
		if source, err := fsutil.Resolve(mount.Source); err == nil {
			sources = append(sources, source)
		}
	}
	return sources
}

// endAudit adds the parts of the report that are lost with the sandbox, or with this process. It returns nil unless an
// audit has begun. traffic is nil if the sandbox had no proxy.
func (o *Owned) endAudit(ctx context.Context, traffic *proxy.Traffic) *audit.Report {
	if o.audit == nil {
		return nil
	}
	if traffic == nil {
		traffic = &proxy.Traffic{Allowed: []proxy.Destination{}, Refused: []proxy.Destination{}}
	}
	report := o.audit.report
	report.Network = &audit.Network{Traffic: *traffic, Brokered: o.audit.Brokered}
	var err error
	report.Home, err = o.listHomeChanges(ctx)
	if err != nil {
		o.manager.Log.Alertf("could not list the sandbox's home directory for the audit: %v", err)
	}
	o.changes().saveAudit(report)
	return report
}

func (o *Owned) listHomeChanges(ctx context.Context) (*audit.Home, error) {
	// A process that outlived the command could move its files out of the way of the listing.
	if err := o.guest.Lease(ctx, tunnel.Lease{KillProcesses: true}); err != nil {
		return nil, err
	}
	return o.audit.home.Changes(ctx, o.guest, o.intactOwnFiles(ctx))
}

// intactOwnFiles returns the names of the audit's OwnFiles that have the content which parallel-cc gave them.
func (o *Owned) intactOwnFiles(ctx context.Context) []string {
	var names []string
	for _, file := range o.audit.OwnFiles {
		content, err := o.guest.Get(ctx, path.Join(provider.HomeDir, file.Name), int64(len(file.Content))+1)
		if err == nil && string(content) == file.Content {
			names = append(names, file.Name)
		}
	}
	return names
}

// completeAudit adds the collected changes to the report of an audited run, unless the report has them already. It must
// precede any apply. A failure leaves that part unknown, and must not keep the changes from being stored.
func (t *teardown) completeAudit(ctx context.Context) {
	if !t.work.Rules.Audit {
		return
	}
	if t.audit == nil {
		t.audit, _ = audit.Load(t.dir().AuditFile()) // Whoever shows the report says that it is damaged.
	}
	if t.audit == nil || t.audit.Files != nil {
		return
	}
	files, err := audit.ListFiles(ctx, t.work, t.pending())
	if err != nil {
		t.manager.Log.Alertf("could not list the changed files for the audit: %v", err)
		return
	}
	t.audit.Files = files
	t.saveAudit(t.audit)
}

func (c changeSet) saveAudit(report *audit.Report) {
	if err := report.Save(c.dir().AuditFile()); err != nil {
		c.manager.Log.Alertf("could not store the audit's report, so later commands will show only part of it: %v", err)
	}
}

// Audit returns the stored report of a run with --audit, or nil for any other run. A report that cannot be read gets a
// warning, because the run's changes can still be reviewed without it.
func (h *Handle) Audit() *audit.Report {
	report, err := audit.Load(h.Dir().AuditFile())
	if err != nil {
		h.manager.Log.Alertf("the audit's report cannot be shown: %v", err)
	}
	return report
}

// auditedExecError is the refusal of a second command in an audited sandbox, whose hosts the report would lack.
func auditedExecError(id provider.ID) error {
	return hint.New("run "+id.Short()+" is being audited, so no other command can run in its sandbox",
		"wait for it to finish, or stop it with "+hintCommand("kill", id))
}

// PendingChangesMessage tells the user what to do with the pending changes of a run that has ended.
func PendingChangesMessage(id provider.ID) string {
	return "run " + id.Short() + " has pending changes: " + pendingChangesHint(id)
}
