package sandbox

import (
	"parallel-cc/internal/config"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
)

// mountStrategy is one way of giving a sandbox the checkout.
type mountStrategy struct {
	// Copy uploads the checkout instead of bind-mounting it.
	Copy bool
	// Remote also avoids mounting any other file of the host, such as the guest and git's objects.
	Remote bool
}

// mountStrategies returns the strategies that a workspace allows on a provider, best first. Each is tried in turn, for
// as long as the provider answers provider.ErrBindUnavailable.
func mountStrategies(p provider.Provider, spec WorkspaceSpec) ([]mountStrategy, error) {
	bind := mountStrategy{}
	localCopy := mountStrategy{Copy: true}
	remoteCopy := mountStrategy{Copy: true, Remote: true}
	canBind := p.Capabilities().BindMounts
	canCopy := p.Features().Volumes != nil
	needsBind := spec.Mode == config.WorkspaceBind
	needsCopy := spec.Mode == config.WorkspaceCopy || spec.NoApply
	switch {
	case needsBind && needsCopy:
		return nil, hint.New("--no-apply cannot be used with --workspace bind, which writes directly to the checkout",
			"use --workspace copy")
	case needsBind && !canBind:
		err := hint.New("the "+p.Name()+" provider cannot mount a checkout", "use copy or auto")
		return nil, &provider.SettingError{Setting: "workspace", Err: err}
	case needsCopy && !canCopy:
		return nil, hint.New("the "+p.Name()+" provider cannot copy a checkout", "use --workspace bind")
	case needsBind, !canCopy:
		return []mountStrategy{bind}, nil
	case !canBind:
		return []mountStrategy{remoteCopy}, nil
	case needsCopy:
		return []mountStrategy{localCopy, remoteCopy}, nil
	}
	return []mountStrategy{bind, localCopy, remoteCopy}, nil
}
