package sandbox

import (
	"fmt"
	"testing"

	"parallel-cc/internal/config"
	"parallel-cc/internal/provider"
	. "parallel-cc/internal/test/testrig"
)

// abilities is a provider of which only the capabilities and features can be used.
type abilities struct {
	provider.Provider
	provider.VolumeProvider
	canBind, canCopy bool
}

func (abilities) Name() string { return "test" }

func (a abilities) Capabilities() provider.Capabilities {
	return provider.Capabilities{BindMounts: a.canBind}
}

func (a abilities) Features() provider.Features {
	if !a.canCopy {
		return provider.Features{}
	}
	return provider.Features{Volumes: a}
}

func TestMountStrategies(t *testing.T) {
	t.Parallel()
	const bind, localCopy, remoteCopy = "{false false}", "{true false}", "{true true}"
	both := abilities{canBind: true, canCopy: true}
	auto := WorkspaceSpec{Mode: config.WorkspaceAuto}
	for _, c := range []struct {
		provider abilities
		spec     WorkspaceSpec
		want     string
	}{
		{both, auto, "[" + bind + " " + localCopy + " " + remoteCopy + "]"},
		{both, WorkspaceSpec{Mode: config.WorkspaceBind}, "[" + bind + "]"},
		{both, WorkspaceSpec{Mode: config.WorkspaceCopy}, "[" + localCopy + " " + remoteCopy + "]"},
		{both, WorkspaceSpec{Mode: config.WorkspaceAuto, NoApply: true}, "[" + localCopy + " " + remoteCopy + "]"},
		{both, WorkspaceSpec{Mode: config.WorkspaceBind, NoApply: true}, "--no-apply cannot be used with --workspace bind"},
		{abilities{canCopy: true}, auto, "[" + remoteCopy + "]"},
		{abilities{canCopy: true}, WorkspaceSpec{Mode: config.WorkspaceBind}, "cannot mount a checkout"},
		{abilities{canBind: true}, auto, "[" + bind + "]"},
		{abilities{canBind: true}, WorkspaceSpec{Mode: config.WorkspaceCopy}, "cannot copy a checkout"},
	} {
		strategies, err := mountStrategies(c.provider, c.spec)
		Contains(t, fmt.Sprint(strategies, err), c.want)
	}
}
