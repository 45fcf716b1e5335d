package kube

import (
	"context"
	"fmt"
	"net/http"
)

// getPod returns nil if there is no pod of that name.
func (c *cluster) getPod(ctx context.Context, name string) (*pod, error) {
	found, err := get[*pod](ctx, c, c.podsPath()+"/"+name)
	if hasCode(err, http.StatusNotFound) {
		return nil, nil
	}
	return found, err
}

// deletePod returns the pod as it is after the request, or nil if there was no pod of that name.
func (c *cluster) deletePod(ctx context.Context, name string, graceSeconds int) (*pod, error) {
	options := fmt.Appendf(nil, `{"gracePeriodSeconds":%d}`, graceSeconds)
	deleted, err := do[*pod](ctx, c, http.MethodDelete, c.podsPath()+"/"+name, options)
	if hasCode(err, http.StatusNotFound) {
		return nil, nil
	}
	return deleted, err
}
