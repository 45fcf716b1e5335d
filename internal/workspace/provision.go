package workspace

import (
	"context"
	"fmt"
	"slices"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/workspace/gitscan"
	"parallel-cc/internal/workspace/gitsync"
)

// Provisioner carries out a Plan for one sandbox, and produces the Record. Call PrepareBindMount for a bind-mounted
// workspace, or Upload for a copy, and then save the record.
type Provisioner struct {
	inspection    *Inspection
	record        *Record
	guestPath     string
	gitIsReadOnly bool
	warnings      []string
	// secrets holds the files that the sandbox does not get although no pattern named them.
	secrets []string
}

// NewProvisioner returns the provisioner of a sandbox that is created with plan.Mounts. A plan serves only one
// provisioner, because provisioning writes to the plan's directory and repositories.
func NewProvisioner(plan *Plan, sandbox SandboxInfo) *Provisioner {
	in := plan.inspection
	p := &Provisioner{
		inspection: in,
		record: &Record{
			Checkout: in.Checkout,
			Copy:     in.options.Copy,
			NoApply:  in.options.NoApply,
			Started:  in.started,
			Repos:    in.Repos,
			Sandbox:  sandbox,
			Rules:    in.options.Rules,
			Mounts:   slices.Clone(plan.table),
			storage:  in.storage,
			origin:   in.origin,
			excluded: excludedPaths{
				skip:      slices.Concat(in.excluded.skip, plan.mountedInCopy),
				forbidden: in.excluded.forbidden,
			},
			protection: protection{files: slices.Clone(in.protection.files), stamp: in.protection.stamp},
			visibility: visibility{hidden: plan.hiding.Hidden},
			gitDirs:    &gitscan.Index{},
		},
		guestPath:     in.options.GuestPath,
		gitIsReadOnly: in.gitIsReadOnly,
		warnings:      slices.Clone(in.warnings),
		secrets:       plan.hiding.Secrets,
	}
	p.warnOfTracked(plan.hiding.Tracked)
	return p
}

// Record returns the workspace's record, which is complete once PrepareBindMount or Upload has succeeded.
func (p *Provisioner) Record() *Record { return p.record }

// Warnings returns the warnings so far, which the user should see before the command starts.
func (p *Provisioner) Warnings() []string { return p.warnings }

// HiddenSecrets returns, sorted, the secret files that the sandbox does not get although no pattern named them.
func (p *Provisioner) HiddenSecrets() []string { return sortedUnion(p.secrets, nil) }

// GitIsReadOnly reports whether the sandbox cannot write to one or more of the repositories.
func (p *Provisioner) GitIsReadOnly() bool { return p.gitIsReadOnly }

// MakeGitReadOnly prevents the import of anything that the sandbox does in git, and adds a warning with the reason.
func (p *Provisioner) MakeGitReadOnly(reason string) {
	if len(p.record.Repos) == 0 {
		return
	}
	for _, repo := range p.record.Repos {
		repo.ReadOnlyReason = reason
	}
	p.gitIsReadOnly = true
	p.warnings = append(p.warnings, "git is read-only: "+reason)
}

// UseContainer makes Upload put the copy at root in a container of the user's own, which has the guest at guestPath.
func (p *Provisioner) UseContainer(container, root, guestPath string) {
	p.record.Sandbox.Container = container
	p.record.Sandbox.Root = root
	p.guestPath = guestPath
}

// PrepareBindMount writes the private git directories that the plan's mounts refer to, and records the state of the
// protected files. It may run while the sandbox starts. It does nothing for a copy.
func (p *Provisioner) PrepareBindMount(ctx context.Context) error {
	r := p.record
	if r.Copy {
		return nil
	}
	// This first scan fills the cache, so that the scan after the command is fast. The goroutine ends with the scan.
	go r.gitDirs.Scan(gitDirQuery(r))
	r.protection.files.UpdateFingerprints(r.Checkout)
	if err := NewGuard(r).backUp(); err != nil {
		return err
	}
	return p.writePrivateGitDirs(ctx, nil)
}

// writePrivateGitDirs writes the private git directory of each repository. The absent map holds, by the path of the
// repository, the tracked files that a copy lacks.
func (p *Provisioner) writePrivateGitDirs(ctx context.Context, absent map[string][]string) error {
	for i, repo := range p.record.Repos {
		paths := p.record.gitPaths(i)
		setup := gitsync.PrivateDirOptions{
			Identity:    p.inspection.options.GitIdentity,
			SandboxDir:  paths.private,
			Absent:      absent[repo.Path],
			LFSFilter:   p.guestPath + " lfs " + hint.ShellQuote(paths.private),
			CleanFilter: p.guestPath + " filter",
		}
		for n := range repo.Objects().Dirs() {
			setup.Alternates = append(setup.Alternates, paths.objects(n))
		}
		for _, hidden := range p.record.visibility.hidden {
			if name, inside := fsutil.Below(repo.Path, hidden); inside {
				setup.Hidden = append(setup.Hidden, name)
			}
		}
		if err := repo.Private().Write(ctx, setup); err != nil {
			return fmt.Errorf("prepare git for the sandbox: %w", err)
		}
	}
	return nil
}

// warnOfTracked adds warnings for the files that should have been hidden, but that git tracks.
func (p *Provisioner) warnOfTracked(names []string) {
	var others []string
	for _, name := range names {
		if !slices.Contains(p.inspection.options.Credentials, p.record.hostPath(name)) {
			others = append(others, name)
			continue
		}
		p.warnings = append(p.warnings, name+" has credentials or endpoints that should stay on the host, "+
			"but the sandbox can read it because git tracks it")
	}
	if len(others) > 0 {
		p.warnings = append(p.warnings,
			"--hide does not hide tracked files, because the sandbox can read them from git anyway: "+Summarize(others))
	}
}
