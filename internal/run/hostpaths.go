package run

import (
	"fmt"
	"path"
	"runtime"
	"slices"

	"parallel-cc/internal/config"
	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/sandbox"
	"parallel-cc/internal/workspace"
)

// withHostPaths returns the options with the checkout's paths in the sandbox decided, and the user's mounts adapted to
// those paths. pwd is the shell's $PWD.
func withHostPaths(options Options, pwd string) (Options, error) {
	if options.Container != "" {
		return options, nil
	}
	atHostPath, err := runsAtHostPath(options)
	if err != nil {
		return Options{}, err
	}
	checkout := options.Checkout
	hostPaths := checkout.HostPaths(pwd)
	if atHostPath && checkout.Top != provider.WorkspaceDir {
		hostPaths[0].Required = true
		options.Checkout = checkout.At(checkout.Top)
	}
	settings := &options.Config.Sandbox
	settings.Mounts, err = adaptMounts(settings.Mounts, checkout.Top, hostPaths)
	if err != nil {
		return Options{}, &provider.SettingError{Setting: "mount", Err: err}
	}
	options.hostPaths = withPathsInMounts(hostPaths, checkout.Top, settings.Mounts)
	return options, nil
}

// withPathsInMounts adds each further path at which a mount without a destination shows the checkout, as one of a
// symbolic link to the checkout's parent does. The checkout then has its protective mounts there too.
func withPathsInMounts(hostPaths []provider.HostPath, checkout string, mounts []provider.Mount) []provider.HostPath {
	for _, m := range mounts {
		source, _ := fsutil.Resolve(m.Source)
		relative, hasCheckout := fsutil.Within(source, checkout)
		if !m.AtHostPath || !hasCheckout {
			continue
		}
		shown := provider.HostPath{Path: path.Join(m.Target, relative), Source: checkout, Target: provider.WorkspaceDir}
		if !slices.ContainsFunc(hostPaths, func(p provider.HostPath) bool { return p.Path == shown.Path }) {
			hostPaths = append(hostPaths, shown)
		}
	}
	return hostPaths
}

// runsAtHostPath reports whether commands see the checkout at its host path, and not at /workspace.
func runsAtHostPath(options Options) (bool, error) {
	settings := options.Config.Sandbox
	isChosen := settings.WorkspacePath == config.WorkspacePathHost
	isImplied := slices.ContainsFunc(settings.Mounts, func(m provider.Mount) bool { return m.AtHostPath })
	switch {
	case isChosen && runtime.GOOS == "windows":
		err := hint.New("a sandbox cannot have a Windows path", "remove the setting, or run parallel-cc in WSL")
		return false, &provider.SettingError{Setting: "workspace-path", Err: err}
	case isImplied && !isChosen && options.Given.Has("workspace-path"):
		return false, hint.New("a mount without a destination needs --workspace-path host",
			"remove --workspace-path, or give the mount a destination, as in `--mount ../lib:/mnt/lib`")
	}
	return isChosen || isImplied, nil
}

// adaptMounts moves each destination that lies below one of the checkout's host paths to the workspace, where it
// appears under every name.
func adaptMounts(mounts []provider.Mount, checkout string, hostPaths []provider.HostPath) ([]provider.Mount, error) {
	var adapted []provider.Mount
	for _, m := range mounts {
		source, _ := fsutil.Resolve(m.Source) // A missing source is reported when the mounts are planned.
		target := provider.WorkspacePath(m.Target, hostPaths)
		if m.AtHostPath && source == checkout {
			return nil, hint.New(m.Source+" is the checkout, which the sandbox always has",
				"remove the mount, and use `--workspace-path host`")
		}
		_, inCheckout := fsutil.Within(checkout, m.Target)
		switch {
		case target == provider.WorkspaceDir && target != m.Target && source == checkout:
			continue // The checkout is there already, and with its protective mounts.
		case target == provider.WorkspaceDir:
		case target != m.Target || inCheckout:
			m.Target = target
			m.AtHostPath = false
		}
		if reason := provider.ReservedReason(m.Target); m.AtHostPath && reason != "" {
			return nil, hint.New(fmt.Sprintf("cannot mount %s at its host path: %s", m.Target, reason),
				"give it a destination, as in `--mount "+hint.ShellQuote(m.Source+":/mnt/host")+"`")
		}
		if !slices.Contains(adapted, m) {
			adapted = append(adapted, m)
		}
	}
	return adapted, nil
}

// checkoutIn returns the checkout as commands see it in an existing sandbox.
func checkoutIn(handle *sandbox.Handle, checkout workspace.Checkout) (workspace.Checkout, error) {
	work, err := handle.LoadWorkspace()
	if err != nil {
		return workspace.Checkout{}, err
	}
	return checkout.At(provider.WorkspaceRoot(work.HostPaths())), nil
}
