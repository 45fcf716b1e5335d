package run

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	"parallel-cc/internal/config"
	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/sandbox/pool"
	"parallel-cc/internal/tunnel"
	"parallel-cc/internal/workspace"
)

// Warmth has a run use a spare sandbox if there is one, and leave one for the next.
type Warmth struct {
	Lasts time.Duration
	// Program identifies this build, whose guest a spare must have.
	Program string
	// Start has another process call KeepSpare.
	Start func(SpareOrder) error
}

// SpareOrder is all that a spare is made from. It holds no secret.
type SpareOrder struct {
	shape
	Key            string
	Lasts          time.Duration
	Copied, Remote bool
}

// shape is the part of a request that decides what its sandbox is like.
type shape struct {
	Provider, Engine, Checkout string
	Sandbox                    config.Sandbox
	Exclude                    []string
	Agent, NoApply             bool
	SSHKeyFile                 string
}

func (r *run) shape(ctx context.Context) shape {
	s := r.Config.Sandbox
	if !r.Agent {
		s.EnvFiles = nil // only an agent's mounts cover them
	}
	return shape{
		Provider: r.Provider.Name(), Engine: locationOf(ctx, r.Provider), Checkout: r.Checkout.Top,
		Sandbox: config.Sandbox{Image: s.Image, Pull: s.Pull, Network: s.Network, Runtime: s.Runtime, Limits: s.Limits, User: s.User, ReadOnly: s.ReadOnly, NoCache: s.NoCache, Workspace: s.Workspace, Hide: s.Hide, Show: s.Show, EnvFiles: s.EnvFiles, Mounts: s.Mounts, Labels: s.Labels},
		Exclude: r.Config.UploadIgnorePatterns, Agent: r.Agent, NoApply: r.NoApply, SSHKeyFile: r.SSHKeyFile,
	}
}

// digest is for values that always encode.
func digest[T any](value T) string {
	encoded, _ := json.Marshal(value)
	return fmt.Sprintf("%.12x", sha256.Sum256(encoded))
}

// fingerprintOf covers the mounts, which follow from the checkout as it is now.
func fingerprintOf(spec provider.Spec) string {
	spec.Pull, spec.Timeout = "", 0
	return digest(spec)
}

func (r *run) slot(key string) pool.Slot { return pool.Slot{Dir: r.Store.SpareDir(), Key: key} }

// claimSpare returns nil, and leaves the run as it was, unless it now has a sandbox whose guest has answered.
func (r *run) claimSpare(ctx context.Context) *workspace.Workspace {
	r.order = SpareOrder{shape: r.shape(ctx), Lasts: r.Warm.Lasts}
	r.order.Key = digest([]string{digest(r.order.shape), r.Warm.Program})
	claim, err := r.slot(r.order.Key).Claim(ctx)
	if err != nil {
		r.Log.Debugf("there is no spare sandbox: %v", err)
		return nil
	}
	r.warm = true
	work, err := r.adopt(ctx, claim)
	if err != nil {
		r.Log.Debugf("the spare sandbox is not used: %v", err)
		r.disconnect()
		claim.Close()
		r.session, r.warm = nil, false
		return nil
	}
	r.Log.Debugf("took the spare sandbox %s", r.session.ID)
	return work
}

func (r *run) adopt(ctx context.Context, claim *pool.Claim) (*workspace.Workspace, error) {
	record := r.record(ctx)
	record.ID, r.instance = claim.Instance.ID, claim.Instance
	r.session = r.Store.Visit(record)
	work, spec, err := r.prepare(ctx, approach{claim.Copied, claim.Remote})
	if err == nil {
		err = claim.Confirm(fingerprintOf(spec))
	}
	if err == nil {
		r.session, err = r.Store.Adopt(ctx, record)
	}
	if err != nil {
		return nil, err
	}
	err = r.meet(ctx, work, func() (client.Dialer, error) { return claim, nil })
	if err != nil {
		r.session.Release() // the next sweep removes it
	}
	return work, err
}

// orderSpare returns what starts the next spare at once. Otherwise that starts
// after a moment, in which a short command has the machine to itself.
func (r *run) orderSpare(work *workspace.Workspace) (now func()) {
	const moment = 100 * time.Millisecond
	order := r.order
	order.Copied, order.Remote = work.Copy, work.Sandbox.Remote
	now = sync.OnceFunc(func() {
		if err := r.Warm.Start(order); err != nil {
			r.Log.Warnf("no spare sandbox was started: %v", err)
		}
	})
	time.AfterFunc(moment, now)
	return now
}

// endWarm returns once no process of a spare that was used is left, and leaves
// its removal, which takes longer than all the rest of a short run, to its keeper.
func (r *run) endWarm(ctx context.Context) (ended bool) {
	if !r.warm || r.work == nil || r.work.Copy {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, guestSlack)
	defer cancel()
	return r.box.Lease(ctx, tunnel.Lease{Clear: true}) == nil
}
