package run

import (
	"context"
	"os"
	"slices"
	"strings"

	"parallel-cc/internal/agent"
	"parallel-cc/internal/config"
	"parallel-cc/internal/egress"
	"parallel-cc/internal/egress/broker"
	"parallel-cc/internal/egress/outbound"
	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
)

// planAccess settles what the sandbox may reach, and finds the credentials for
// it. A run that needs neither pays nothing.
func (r *run) planAccess(ctx context.Context) (err error) {
	hosts, closed := r.Config.Sandbox.AllowHosts, r.Config.Sandbox.Network == provider.NetworkNone
	if len(hosts) > 0 && !closed {
		return &provider.SettingError{Setting: "allow-host", Err: hint.New(
			"it cannot be enforced with the network "+r.Config.Sandbox.Network+", where every host can be reached", "use --network none, or allow no host by name")}
	}
	if err := r.planSetupAccess(closed); err != nil || (len(hosts) == 0 && !r.Agent && r.NPM == nil && r.SSHKey == nil && !r.Delivery.GitLive) {
		return err
	}
	r.access = egress.Options{Proxy: closed && (len(hosts) > 0 || r.Agent || r.SSHKey != nil), Hosts: hosts, NPM: r.NPM, SSHKey: r.SSHKey}
	r.access.Shared = r.lasts() || r.joined != nil || r.setupAccess.Network != nil
	if r.access.Network, err = outbound.New(os.Getenv); err != nil {
		return err
	}
	if r.NPM != nil && r.NPM.Token != "" && outbound.InClear(r.NPM.Registry) {
		r.Log.Warnf("the npm token goes to %s unencrypted", r.NPM.Registry.Host)
	}
	if r.Agent {
		r.access.Model, err = r.planModel(ctx)
	}
	return err
}

// planSetupAccess gives a template's commands its hosts, on top of the run's.
func (r *run) planSetupAccess(closed bool) error {
	if r.Template == nil || len(r.Template.SetupCommands) == 0 {
		return nil
	}
	hosts, err := r.Template.Hosts()
	if r.setupAccess = (egress.Options{Proxy: closed, NPM: r.NPM, Shared: true}); closed {
		r.setupAccess.Hosts = slices.Concat(hosts, r.Config.Sandbox.AllowHosts)
	}
	if err == nil {
		r.setupAccess.Network, err = outbound.New(os.Getenv)
	}
	return err
}

func (r *run) planModel(ctx context.Context) (*broker.ModelOptions, error) {
	model := &broker.ModelOptions{AllowServerTools: r.Config.Agent.AllowServerTools, Account: r.account}
	if err := model.Locate(ctx, os.Getenv, r.Config.Agent.AuthMethod == config.AuthOAuth); err != nil {
		return nil, err
	}
	if outbound.InClear(model.Upstream) {
		r.Log.Warnf("your credential goes to %s unencrypted", model.Upstream.Host)
	}
	return model, nil
}

// brokered reports whether a variable would carry a credential in that a broker keeps out.
func (r *run) brokered(name string) bool {
	return r.Agent && slices.Contains([]string{broker.KeyVariable, broker.GatewayVariable, broker.OAuthVariable, broker.HeadersVariable, broker.BaseURLVariable}, name)
}

// credentialFiles are those that the brokers read, and that no mount may show.
func (r *run) credentialFiles() (files []string) {
	candidates := []string{r.SSHKeyFile}
	if r.Agent {
		candidates = slices.Concat(candidates, []string{broker.LoginFile(os.Getenv)}, agent.OverridingSettings(r.Checkout.Top), r.envFilesElsewhere())
	}
	for _, file := range candidates {
		if resolved, err := fsutil.Resolve(file); err == nil && fsutil.IsRegular(file) {
			files = append(files, resolved)
		}
	}
	return files
}

// openGateway also gives HOME the files that point at it.
func (r *run) openGateway(ctx context.Context) (err error) {
	if r.access.Network == nil {
		return nil
	}
	if r.gateway, err = egress.Open(ctx, r.box, r.access, r.Log); err != nil {
		return err
	}
	var home []client.File
	env := r.gateway.Env
	if r.Agent {
		env = slices.Concat(agent.Env(r.Config.Agent.Model), env)
		home = agent.HomeFiles(r.gateway.Model.Placeholder, r.Config.Agent.AllowServerTools)
	}
	// What the user names has the last word.
	r.plan.env = slices.Concat(r.notInherited(env), r.plan.env)
	if r.access.Proxy || r.SSHKey != nil {
		if strings.HasPrefix(r.instance.Applied.User, "0:") { // whose home, for ssh, is the image's
			r.plan.defaultEnv = append(r.plan.defaultEnv, "GIT_SSH_COMMAND=ssh -F "+provider.HomeDir+"/.ssh/config")
		}
		if r.joined == nil || len(r.joined.Hosts) == 0 { // or it has one, which the user may have edited
			home = append(home, client.File{Name: ".ssh/config", Content: egress.SSHConfig(r.access.Proxy)})
		}
	}
	r.furnishHome(ctx, home...)
	return nil
}

// closeAccess takes all access away, and reports what was made of it.
func (r *run) closeAccess(result *Result) {
	if r.gateway != nil {
		r.gateway.Close()
		result.Traffic = r.gateway.Traffic()
	}
}
