package run

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/hostenv"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/tunnel"
)

// terminalAndLocale returns those of the host's variables that always go in.
func terminalAndLocale() []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return !describesTerminalOrLocale(name)
	})
}

// notInherited drops the variables of our own that would override what the user gave the sandbox.
func (r *run) notInherited(env []string) []string {
	return slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return r.joined != nil && slices.Contains(r.joined.Variables, name) && !r.brokered(name)
	})
}

// namedVariables returns the template's, and then the user's.
func (r *run) namedVariables() (env []string) {
	if r.Template != nil {
		env = slices.DeleteFunc(r.Template.Environment.List(), func(entry string) bool {
			name, _, _ := strings.Cut(entry, "=")
			return r.brokered(name)
		})
	}
	host := hostenv.New(os.Environ())
	for _, variable := range r.Config.Sandbox.Env {
		if r.brokered(variable.Name) {
			r.Log.Warnf("%s is not passed in: the agent gets a placeholder, and your credential stays on this machine", variable.Name)
		} else if entry, ok := variable.Resolve(host); ok {
			env = append(env, entry)
		} else {
			r.Log.Debugf("a variable that was named is not set here, and is left out")
		}
	}
	return env
}

// describesTerminalOrLocale lists each LC_ name, because people use that prefix
// to carry other things, secrets too, past sshd.
func describesTerminalOrLocale(name string) bool {
	switch name {
	case "TERM", "COLORTERM", "NO_COLOR", "LANG", "LANGUAGE",
		"LC_ALL", "LC_ADDRESS", "LC_COLLATE", "LC_CTYPE", "LC_IDENTIFICATION", "LC_MEASUREMENT", "LC_MESSAGES",
		"LC_MONETARY", "LC_NAME", "LC_NUMERIC", "LC_PAPER", "LC_TELEPHONE", "LC_TIME":
		return true
	}
	return false
}

// examine checks that the sandbox has the real checkout, and points the tools
// that do not use ~/.cache at it.
func (r *run) examine(ctx context.Context, copied bool) error {
	const imageGoModules = "/go/pkg/mod"
	answer, err := r.box.Examine(ctx, tunnel.Examine{Paths: []tunnel.Raw{imageGoModules}})
	if err != nil {
		return err
	}
	r.plan.defaultEnv = cacheEnv(answer.Files[0] != tunnel.File{})
	if copied {
		return nil
	}
	if same, err := r.hasCheckout(ctx, r.plan.Mounts); same || err != nil {
		return err
	}
	if info, err := os.Stat(r.Checkout.Top); err == nil && !r.instance.Applied.HostUser && info.Mode()&0o001 == 0 {
		return hint.New("the sandbox's user may not enter "+r.Checkout.Top, "leave out --user, or use --workspace copy")
	}
	return hint.With(fmt.Errorf("%w: its %s is another directory than ours", provider.ErrBindUnavailable, r.Checkout.Top), provider.BindUnavailableHint)
}

// cacheEnv leaves alone Go modules that were downloaded into the image: with
// no network, they could not be had again.
func cacheEnv(imageHasGoModules bool) []string {
	env := []string{
		"npm_config_cache=" + provider.CacheDir + "/npm",
		"BUN_INSTALL_CACHE_DIR=" + provider.CacheDir + "/bun",
		"CARGO_HOME=" + provider.CacheDir + "/cargo",
		"GRADLE_USER_HOME=" + provider.CacheDir + "/gradle",
	}
	if !imageHasGoModules {
		env = append(env, "GOMODCACHE="+provider.CacheDir+"/go-mod")
	}
	return env
}
