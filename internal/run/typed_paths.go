package run

import (
	"fmt"
	"slices"

	"parallel-cc/internal/config"
	"parallel-cc/internal/workspace"
)

// planHiding adds the values of --hide and --show to the patterns from config files. It comes
// before a spare is ordered, whose process has another working directory.
func (r *run) planHiding() error {
	if r.Task != nil {
		return nil // its group has chosen the files, and warned
	}
	settings := &r.Config.Sandbox
	hidden, err := workspace.ReadTyped(r.Checkout.Top, settings.HideFlags)
	if err != nil {
		return fmt.Errorf("--hide: %w", err)
	}
	for _, typed := range hidden {
		settings.Hide = slices.Concat(settings.Hide, typed.Broadly())
	}
	settings.Show, err = shownPatterns(r.Checkout.Top, *settings)
	if err != nil {
		return err
	}
	for _, text := range workspace.Unmatched(r.Checkout.Top, hidden) {
		r.Log.Warnf("--hide %q matches nothing in %s", text, r.Checkout.Top)
	}
	return nil
}

// shownPatterns returns sandbox.show and the values of --show, as patterns for the resolved directory top.
func shownPatterns(top string, settings config.Sandbox) ([]string, error) {
	shown, err := workspace.ReadTyped(top, settings.ShowFlags)
	if err != nil {
		return nil, fmt.Errorf("--show: %w", err)
	}
	patterns := slices.Clone(settings.Show)
	for _, typed := range shown {
		patterns = append(patterns, typed.Narrowly()...)
	}
	return patterns, nil
}
