package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"sync"
	"time"

	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/session"
	"parallel-cc/internal/tunnel"
)

// connector connects to a new sandbox, and verifies that the sandbox matches its plan.
type connector struct {
	log  Log
	dir  session.Dir
	spec Spec
	plan plan
	// prepared receives the result of writing the private git directories. It is nil until that has begun.
	prepared chan error
}

// newConnector returns a connector, on which the caller must call connect or abandon.
func newConnector(log Log, dir session.Dir, spec Spec, plan plan) *connector {
	return &connector{log: log, dir: dir, spec: spec, plan: plan}
}

// beginPreparing starts to write the private git directories of a bind mount, unless that has been done. They are
// written while the sandbox starts, or with an earlier call also while it is created.
func (c *connector) beginPreparing(ctx context.Context) {
	if c.prepared != nil {
		return
	}
	c.prepared = make(chan error, 1)
	go func() { c.prepared <- c.plan.provisioner.PrepareBindMount(ctx) }()
}

// abandon waits until nothing writes to the session's directory any more.
func (c *connector) abandon() {
	if c.prepared != nil {
		<-c.prepared //nolint:errcheck // The caller already has the error that made it give up.
	}
}

// connect reaches the guest of a sandbox that has been created. The provider's first Dial starts that sandbox.
func (c *connector) connect(ctx context.Context, dialer client.Dialer, instance provider.Instance) (connection, error) {
	c.beginPreparing(ctx)
	conn, err := c.dialAndVerify(ctx, dialer, instance)
	err = cmp.Or(err, <-c.prepared)
	if err != nil {
		if conn.guest != nil {
			_ = conn.guest.Close()
		}
		return connection{applied: conn.applied}, err
	}
	conn.provisioner = c.plan.provisioner
	conn.provisioner.Record().RecordHostPaths(conn.applied.HostPaths)
	if !c.plan.request.WorkspaceVolume && !conn.applied.HostUser {
		conn.provisioner.MakeGitReadOnly("the command runs as a different user, " +
			"who will also own the files that it writes to the checkout")
	}
	return conn, nil
}

func (c *connector) dialAndVerify(
	ctx context.Context, dialer client.Dialer, instance provider.Instance,
) (connection, error) {
	copied := c.plan.request.WorkspaceVolume
	conn := connection{applied: Applied{
		Applied:   instance.Applied,
		Handle:    instance.Handle,
		CreatedAt: time.Now(),
		Workspace: workspaceMode(copied),
		Workdir:   c.spec.Workdir,
		Mounts:    c.plan.request.Mounts,
	}}
	var err error
	conn.guest, err = client.Connect(ctx, dialer, c.dir.ID())
	if err != nil {
		return conn, err
	}
	c.log.Debugf("connected to the guest")
	// The three requests are independent, so together they take the time of one round trip.
	var checkoutErr, packagesErr error
	var requests sync.WaitGroup
	requests.Go(func() { packagesErr = c.setUpPackageManagers(ctx, conn) })
	if !copied {
		requests.Go(func() { checkoutErr = c.verifyCheckout(ctx, conn) })
	}
	mountsErr := c.verifyMounts(ctx, conn)
	requests.Wait()
	return conn, cmp.Or(checkoutErr, mountsErr, packagesErr)
}

// verifyCheckout checks that the bind mount shows the host's checkout, and not a directory of the same path in the
// engine's virtual machine.
func (c *connector) verifyCheckout(ctx context.Context, conn connection) error {
	checkout := c.spec.Checkout
	var targets []string
	for _, mount := range conn.applied.Mounts {
		targets = append(targets, mount.Target)
	}
	same, err := seesCheckout(ctx, conn.guest, checkout, targets)
	if same || err != nil {
		return err
	}
	const othersMayEnter = 0o001
	if info, err := os.Stat(checkout); err == nil && !conn.applied.HostUser && info.Mode()&othersMayEnter == 0 {
		return hint.New("the sandbox's user does not have permission to open "+checkout,
			"remove --user, or use --workspace copy")
	}
	err = fmt.Errorf("%w: the engine sees a different directory at %s than the host does",
		provider.ErrBindUnavailable, checkout)
	return hint.With(err, provider.BindUnavailableHint)
}

// verifyMounts checks that the protective mounts are in place, and has the guest watch them from now on.
func (c *connector) verifyMounts(ctx context.Context, conn connection) error {
	mounts := c.plan.provisioner.Record().Mounts.WithMirrors(conn.applied.HostPaths.Mirrors).Protective()
	required := len(mounts)
	for _, target := range conn.applied.HiddenPaths {
		mounts = append(mounts, tunnel.WatchedMount{Path: tunnel.Raw(target), MayBeDeleted: true})
	}
	if len(mounts) == 0 {
		return nil
	}
	report, err := conn.guest.CheckMounts(ctx, mounts)
	if err != nil {
		return err
	}
	if report.Bypass != "" {
		return explainBypass(string(report.Bypass), c.plan.request.WorkspaceVolume)
	}
	for _, i := range report.Missing {
		if i < required {
			return explainLostMount(c.dir, &client.MountLostError{Path: string(mounts[i].Path)})
		}
	}
	return nil
}
