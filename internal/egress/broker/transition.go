package broker

import (
	"context"

	"parallel-cc/internal/egress/broker/pricing"
)

// This file keeps callers compiling until they use LoadFromEnv and set ModelOptions.PriceOverrides.

// Locate forwards to LoadFromEnv.
func (o *ModelOptions) Locate(ctx context.Context, getenv func(string) string, oauth bool) error {
	if oauth {
		return o.LoadFromEnv(ctx, getenv, AuthOAuth)
	}
	return o.LoadFromEnv(ctx, getenv, AuthAPIKey)
}

// transitionPrices returns the prices that the caller gave to budget.NewAccount.
func (o *ModelOptions) transitionPrices() pricing.Table {
	if o.Account == nil {
		return nil
	}
	return o.Account.TransitionPrices()
}
