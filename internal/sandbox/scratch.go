package sandbox

import (
	"context"

	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/session"
)

// Scratch is a temporary sandbox with no workspace, for parallel-cc's own use. It has a session, so that a sweep finds
// it after a kill.
type Scratch struct {
	Instance provider.Instance
	Guest    *client.Client
	teardown *teardown
}

// StartScratch creates a scratch sandbox, and connects to it. It sets the ID and the Owner of request. purpose is what
// `sandbox list` shows as its command.
func (m Manager) StartScratch(ctx context.Context, checkout, purpose string, request provider.Spec) (*Scratch, error) {
	record := session.Record{Provider: m.Provider.Name(), Checkout: checkout, Program: purpose}
	owned, err := m.State.Sessions().Begin(ctx, record)
	if err != nil {
		return nil, err
	}
	s := &Scratch{teardown: m.newTeardown(owned, nil)}
	request.ID = owned.ID
	if err := s.start(ctx, m, request); err != nil {
		s.Close(ctx)
		return nil, err
	}
	return s, nil
}

func (s *Scratch) start(ctx context.Context, m Manager, request provider.Spec) (err error) {
	request.Owner, err = m.State.OwnerLabel()
	if err != nil {
		return err
	}
	s.Instance, err = m.Provider.Create(ctx, request)
	if err != nil {
		return err
	}
	s.Guest, err = client.Connect(ctx, m.Provider, request.ID)
	return err
}

// Close removes the sandbox, even if ctx has been cancelled. If that fails, the next sweep removes it.
func (s *Scratch) Close(ctx context.Context) {
	if s.Guest != nil {
		_ = s.Guest.Close()
	}
	_ = s.teardown.runAndClose(ctx, discardChanges)
	s.teardown.session.Release()
}

// ID returns the id of the sandbox and its session.
func (s *Scratch) ID() provider.ID { return s.teardown.session.ID }
