package sandbox

import (
	"context"
	"fmt"
	"strings"
	"time"

	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/hostenv"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/session"
	"parallel-cc/internal/tunnel"
)

// variablesFile, in provider.RuntimeDir, holds the variables of a shared sandbox, separated by NUL. They are stored
// inside the sandbox so that no file on the host holds their values.
const variablesFile = "env"

// Inheritance is what later commands in a shared sandbox take over from the run that created it.
type Inheritance struct {
	// Variables are the NAME=VALUE entries that the user or a template gave.
	Variables  []string
	DefaultEnv []string
	Hosts      []string
	Workdir    string
	Budget     float64
	Template   string
	// Timeout, unless it is zero, stops a kept sandbox after this time.
	Timeout time.Duration
}

// Share hands a provisioned sandbox over to whichever process comes later. Until then, a failure or a kill of the owner
// removes the sandbox, whatever its lifetime.
func (o *Owned) Share(ctx context.Context, inheritance Inheritance) error {
	kept := &session.Kept{
		AutoRemove:   o.spec.Lifetime != Kept,
		ImageID:      o.applied.Image,
		User:         o.applied.User,
		Remote:       o.work.Sandbox.Remote,
		Hosts:        inheritance.Hosts,
		Workdir:      inheritance.Workdir,
		DefaultEnv:   inheritance.DefaultEnv,
		Budget:       inheritance.Budget,
		ShowsSecrets: !o.spec.Agent && !o.work.Copy,
		Template:     inheritance.Template,
	}
	for _, entry := range inheritance.Variables {
		kept.Variables = append(kept.Variables, hostenv.Name(entry))
	}
	if !kept.AutoRemove && o.provisioner.GitIsReadOnly() {
		o.manager.Log.Warnf("git will stay read-only for as long as this sandbox is kept")
	}
	lease := tunnel.Lease{EndWithTunnel: kept.AutoRemove}
	if !kept.AutoRemove && inheritance.Timeout > 0 {
		// The sandbox stops just after its first command times out, and leaves time to sync that command's changes.
		lease.Timeout = inheritance.Timeout + time.Second
		lease.Grace = client.Grace + 5*time.Second
		o.deadline = time.Now().Add(inheritance.Timeout)
		kept.Deadline = o.deadline.UTC()
	}
	if err := o.store(ctx, kept, lease, inheritance.Variables); err != nil {
		return fmt.Errorf("keep the sandbox: %w", err)
	}
	o.role.kept = kept
	return nil
}

// store writes kept.json last, because that file is what makes the sandbox shared.
func (o *Owned) store(ctx context.Context, kept *session.Kept, lease tunnel.Lease, variables []string) error {
	file := client.File{Name: variablesFile, Content: strings.Join(variables, "\x00")}
	if err := o.guest.Put(ctx, provider.RuntimeDir, file); err != nil {
		return err
	}
	if err := o.guest.Lease(ctx, lease); err != nil {
		return err
	}
	return o.dir.WriteKept(kept)
}
