package sandbox

import (
	"context"
	"errors"
	"slices"

	"parallel-cc/internal/provider"
	"parallel-cc/internal/session"
)

// Listing is the status of every session.
type Listing struct {
	// Sessions has the newest first.
	Sessions []Status
	// Unreachable is the reason that some provider could not be asked. The state of its sandboxes is Unknown.
	Unreachable error
}

// List returns the status of every session, with one request to each provider that has any.
func (m Manager) List(ctx context.Context) (Listing, error) {
	owner, err := m.State.OwnerLabel()
	if err != nil || owner == "" {
		return Listing{}, err
	}
	// The records are read first, because a sandbox is created after its record, and removed before it.
	records, err := m.State.Sessions().AllRecords()
	if err != nil {
		return Listing{}, err
	}
	// A batch in the foreground is represented by its tasks.
	records = slices.DeleteFunc(records, func(r session.Record) bool { return r.IsBatch() && !r.Detached })
	inventory := takeInventory(ctx, m.forEachProvider(ctx, records), owner)

	listing := Listing{Sessions: make([]Status, 0, len(records)), Unreachable: inventory.err}
	for _, record := range records {
		h := m.Open(ctx, record)
		location, answered := inventory.locations[h.manager.Provider]
		status := h.describe(ctx, inventory.instances[record.ID], location)
		if record.OnlyPendingRefs && !status.Pending {
			continue
		}
		hasOwnSandbox := !record.Finished && record.Container == ""
		if hasOwnSandbox && (!answered || !h.manager.reaches(ctx, record)) {
			status.State = Unknown
		}
		listing.Sessions = append(listing.Sessions, status)
	}
	return listing, nil
}

// inventory is what several providers have answered.
type inventory struct {
	instances map[provider.ID]*provider.Instance
	// locations has an entry for each provider that answered.
	locations map[provider.Provider]string
	err       error
}

func takeInventory(ctx context.Context, managers []Manager, owner string) inventory {
	found := inventory{instances: map[provider.ID]*provider.Instance{}, locations: map[provider.Provider]string{}}
	for _, manager := range managers {
		instances, err := manager.Provider.List(ctx, owner)
		found.err = errors.Join(found.err, err)
		if err == nil {
			found.locations[manager.Provider] = locationOf(ctx, manager.Provider)
		}
		for _, instance := range instances {
			if !instance.VolumeOnly {
				found.instances[instance.ID] = &instance
			}
		}
	}
	return found
}
