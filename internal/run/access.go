package run

import (
	"context"
	"errors"
	"fmt"

	"parallel-cc/internal/agent"
	"parallel-cc/internal/config"
	"parallel-cc/internal/egress"
	"parallel-cc/internal/egress/broker"
	"parallel-cc/internal/egress/outbound"
	"parallel-cc/internal/egress/sshagent"
	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/hostenv"
	"parallel-cc/internal/pkgconfig"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/terminal"
)

// NPMTokenVariable is the environment variable that holds the token for the npm registry.
const NPMTokenVariable = "PARALLEL_CC_NPM_TOKEN" //nolint:gosec // This is only the variable's name.

// SSHKeyError is a failure to load or to confirm the key of --ssh-key.
type SSHKeyError struct {
	Path string
	Err  error
}

func (e SSHKeyError) Error() string { return "--ssh-key: " + e.Err.Error() }

func (e SSHKeyError) Unwrap() error { return e.Err }

// resolveAccess decides what a command may reach, and finds the credentials for that. For a plain command it
// reads neither the host's proxy settings nor its CA certificates.
func (r Runner) resolveAccess(ctx context.Context, request commandRequest) (egress.Options, error) {
	settings := request.options.Config
	access := egress.Options{Hosts: settings.Sandbox.AllowHosts, Shared: request.sharedGateway, Getenv: r.Env.Get}
	if !request.inContainer {
		var err error
		access.NPM, err = r.resolveNPM(request)
		if err != nil {
			return egress.Options{}, err
		}
		access.SSHKey, err = r.resolveSSHKey(request.options)
		if err != nil {
			return egress.Options{}, err
		}
	}
	var err error
	access.Isolated, err = isIsolated(ctx, request)
	if err != nil {
		return egress.Options{}, err
	}
	access.InternalNetwork = access.Isolated && settings.Sandbox.Network != provider.NetworkNone
	if access.NPM != nil {
		access.NPM.OpenNetwork = !access.Isolated
	}
	usesCredential := request.usesModel || access.SSHKey != nil
	if len(access.Hosts) == 0 && !usesCredential && access.NPM == nil && !request.needsNetwork {
		return access, nil
	}
	// An agent and ssh get a proxy even with no allowed host, so that a refusal can tell the user what to allow.
	// On an internal network they do not, because the user may run a proxy of their own there.
	access.Proxy = len(access.Hosts) > 0 || (usesCredential && access.Isolated && !access.InternalNetwork)
	access.Network, err = outbound.New(r.Env.Get)
	if err != nil {
		return egress.Options{}, err
	}
	if request.usesModel {
		access.Model, err = r.resolveModel(ctx, settings)
	}
	return access, err
}

// isIsolated reports whether the sandbox can reach other hosts only through its gateway. It refuses an allowlist that
// could not be enforced.
func isIsolated(ctx context.Context, request commandRequest) (bool, error) {
	if request.inContainer {
		return false, nil
	}
	settings := request.options.Config.Sandbox
	isolated, err := provider.IsIsolated(ctx, request.provider, settings.Network)
	if isolated || len(settings.AllowHosts) == 0 {
		return isolated, nil // A network that cannot be inspected is reported when the sandbox is created.
	}
	if err != nil {
		return false, err
	}
	remedy := "use --network none, or remove the allowed hosts"
	if request.provider.Features().Networks != nil {
		remedy = "use --network none or a network from `docker network create --internal NAME`, " +
			"or remove the allowed hosts"
	}
	err = hint.New("an allowlist cannot be enforced on the network "+settings.Network+", "+
		"where every host can be reached", remedy)
	return false, &provider.SettingError{Setting: "allow-host", Err: err}
}

// resolveSSHKey loads the key, and has the user confirm its use. It returns nil if no key was named.
func (r Runner) resolveSSHKey(options CommandOptions) (*sshagent.Key, error) {
	if options.Access.SSHKey == "" {
		return nil, nil
	}
	file := config.HostPath(r.Env, options.Access.SSHKey)
	askPassphrase := func() ([]byte, error) { return terminal.AskSecret(r.Streams, "Passphrase for "+file+": ") }
	key, err := sshagent.Load(file, askPassphrase)
	if err != nil {
		return nil, SSHKeyError{Path: file, Err: err}
	}
	if key.Exposed {
		r.Log.Warnf("other users can read %s; fix that with `chmod 600 %s`", file, hint.ShellQuote(file))
	}
	if options.Access.ConfirmSSHKey {
		return key, nil
	}
	question := fmt.Sprintf("While it runs, the sandbox can use %s (%s) "+
		"to log in as you to any host that it can reach. Allow this?", file, key.Fingerprint())
	if options.JSON || !terminal.Confirm(r.Streams, question) {
		err := hint.With(errors.New("the use of the key was not confirmed"), "add --confirm-ssh-key")
		return nil, SSHKeyError{Path: file, Err: err}
	}
	return key, nil
}

// resolveModel leaves the Account unset, because each run of a job has its own.
func (r Runner) resolveModel(ctx context.Context, settings config.Config) (*broker.ModelOptions, error) {
	model := &broker.ModelOptions{
		AllowServerTools: settings.Agent.AllowServerTools,
		PriceOverrides:   settings.Budget.Prices,
	}
	if err := model.LoadFromEnv(ctx, r.Env.Get, BrokerAuthMethod(settings.Agent.AuthMethod)); err != nil {
		return nil, err
	}
	if outbound.InClear(model.Upstream) {
		r.Log.Warnf("your model API credential will be sent to %s unencrypted", model.Upstream.Host)
	}
	return model, nil
}

// BrokerAuthMethod translates the value of --auth-method for the model's broker.
func BrokerAuthMethod(setting config.AuthMethod) broker.AuthMethod {
	if setting == config.AuthOAuth {
		return broker.AuthOAuth
	}
	return broker.AuthAPIKey
}

// credentialFiles returns the resolved paths of the files whose credentials must stay outside, and that no mount may
// therefore show.
func credentialFiles(env hostenv.Env, request commandRequest) []string {
	options := request.options
	var candidates []string
	if options.Access.SSHKey != "" {
		candidates = append(candidates, config.HostPath(env, options.Access.SSHKey))
	}
	if options.Config.Sandbox.Registries.UsesHost(config.EcosystemNPM) {
		candidates = append(candidates, pkgconfig.UserNPMRCFile(env))
	}
	if request.usesModel {
		_, envFilesElsewhere := splitEnvFiles(options)
		candidates = append(candidates, broker.LoginFile(env.Get))
		candidates = append(candidates, agent.OverridingSettings(options.Checkout.Top)...)
		candidates = append(candidates, envFilesElsewhere...)
	}
	var files []string
	for _, file := range candidates {
		if resolved, err := fsutil.Resolve(file); err == nil && fsutil.IsRegular(file) {
			files = append(files, resolved)
		}
	}
	return files
}

// splitEnvFiles returns the env files in the checkout, by their relative names, and the host paths of the others, which
// only a --mount could show.
func splitEnvFiles(options CommandOptions) (inCheckout, elsewhere []string) {
	for _, file := range options.Config.Sandbox.EnvFiles {
		if name, inside := fsutil.Within(options.Checkout.Top, file); inside {
			inCheckout = append(inCheckout, name)
		} else {
			elsewhere = append(elsewhere, file)
		}
	}
	return inCheckout, elsewhere
}
