package run

import (
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"parallel-cc/internal/agent"
	"parallel-cc/internal/config"
	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/sandbox"
	"parallel-cc/internal/secret"
	"parallel-cc/internal/tunnel"
)

// AuditOptions are the options of a run with --audit.
type AuditOptions struct {
	// MountFlags holds the values of --mount, which tell the user's own mounts from those of a config file.
	MountFlags []string
}

// auditConflict is a flag that an audit cannot allow.
type auditConflict struct {
	applies bool
	flag    string
	reason  string
}

// validateAuditFlags refuses the flags that would let the command have an effect, or hide one from the report.
func (o Options) validateAuditFlags() error {
	if o.Audit == nil {
		return nil
	}
	settings := o.Config.Sandbox
	given := o.Given.Has
	const laterCommands = "the report would miss what later commands do in the sandbox"
	conflicts := []auditConflict{
		{given("workspace") && settings.Workspace == config.WorkspaceBind, "--workspace bind",
			"the command would write directly to the checkout"},
		{given("no-apply") && !o.NoApply, "--no-apply=false", "an audit applies nothing"},
		{given("no-cache") && !settings.NoCache, "--no-cache=false", "the command could leave files for later runs"},
		{given("network") && settings.Network != provider.NetworkNone, "--network " + settings.Network,
			"the hosts that the command reaches there cannot be recorded; --allow-host works"},
		{o.Delivery.GitLive, "--git-live", "the changes would be pushed before you have reviewed them"},
		{given("container"), "--container", "nothing confines a command in an existing container"},
		{given("ssh-key"), "--ssh-key", "the command could log in as you, and change things on other machines"},
		{given("ci"), "--ci", "the command could write to the CI job's output files"},
		{given("use-template"), "--use-template", "the report would mix up the template's setup and the command"},
		{o.Batch != nil, "--multi", "a batch writes its tasks' files to the host, and has no report for each"},
		{o.Keep, "--keep", laterCommands},
		{o.Detach, "--detach", laterCommands},
		{given("warm") && settings.Warm > 0, "--warm", "an audit starts from a new sandbox, and leaves none behind"},
	}
	for _, conflict := range conflicts {
		if conflict.applies {
			return hint.New(conflict.flag+" cannot be used with --audit: "+conflict.reason,
				"remove one of the two flags")
		}
	}
	return o.validateAuditMounts()
}

func (o Options) validateAuditMounts() error {
	for _, text := range o.Audit.MountFlags {
		if strings.HasSuffix(strings.ToLower(text), ":rw") {
			return hint.New("--mount "+text+" cannot be used with --audit: the command could write to the host",
				"remove :rw, so that the mount is read-only")
		}
	}
	if len(o.Audit.MountFlags) == 0 {
		return nil
	}
	for _, mount := range o.Config.Sandbox.Mounts {
		if reason := o.auditMountObstacle(mount); reason != "" {
			return hint.New("the mount of "+mount.Source+" cannot be used with --audit: "+reason, "remove that mount")
		}
	}
	return nil
}

// auditMountObstacle returns why even a read-only mount would defeat an audit, or "".
func (o Options) auditMountObstacle(mount provider.Mount) string {
	source, err := fsutil.Resolve(mount.Source)
	if err != nil {
		return "" // Planning the workspace reports a missing source.
	}
	if _, inside := fsutil.Within(source, o.Checkout.Top); inside {
		return "it would show the checkout's secret files"
	}
	if info, err := os.Stat(source); err == nil && info.Mode()&(fs.ModeSocket|fs.ModeNamedPipe) != 0 {
		return "the command could talk to a program on the host through it"
	}
	return ""
}

// withAuditSettings overrides the settings that would weaken an audit. Those that came from flags have been refused, so
// the others are just defaults for the runs that can obey them.
func (r Runner) withAuditSettings(options Options) Options {
	if options.Audit == nil {
		return options
	}
	options.NoApply = true
	settings := &options.Config.Sandbox
	settings.Workspace = config.WorkspaceCopy
	settings.NoCache = true
	settings.AutoCleanup = true
	settings.Warm = 0
	if settings.Network != provider.NetworkNone {
		r.Log.Warnf("--audit ignores the configured network %s; allow hosts with --allow-host", settings.Network)
		settings.Network = provider.NetworkNone
	}
	if len(settings.Show) > 0 {
		r.Log.Warnf("--audit ignores the setting sandbox.show; give the command a file with --show PATH")
		settings.Show = nil
	}
	settings.Mounts = r.auditMounts(options)
	settings.Env = r.auditVariables(settings.Env)
	settings.Registries = r.auditRegistries(options)
	return options
}

func (r Runner) auditMounts(options Options) []provider.Mount {
	var mounts []provider.Mount
	for _, mount := range options.Config.Sandbox.Mounts {
		if reason := options.auditMountObstacle(mount); reason != "" {
			r.Log.Warnf("--audit leaves out the configured mount of %s, because %s", mount.Source, reason)
			continue
		}
		if mount.Writable {
			r.Log.Warnf("--audit makes the configured mount of %s read-only", mount.Source)
			mount.Writable = false
		}
		mounts = append(mounts, mount)
	}
	return mounts
}

// auditVariables leaves out the variables of a config file that come from the host, or that look secret.
func (r Runner) auditVariables(variables []config.Variable) []config.Variable {
	var kept []config.Variable
	var withheld []string
	for _, variable := range variables {
		if variable.FromFlag || (!variable.FromHost && !secret.IsVariable(variable.Name, variable.Value)) {
			kept = append(kept, variable)
		} else {
			withheld = append(withheld, variable.Name)
		}
	}
	withheld = slices.DeleteFunc(withheld, func(name string) bool {
		return slices.ContainsFunc(kept, func(variable config.Variable) bool { return variable.Name == name })
	})
	if len(withheld) > 0 {
		r.Log.Warnf("--audit does not pass the configured variables %s, which may be secret; pass one with --env NAME",
			strings.Join(withheld, ", "))
	}
	return kept
}

// auditRegistries leaves out the registries that no flag has named, because the broker would lend the command their
// tokens.
func (r Runner) auditRegistries(options Options) config.Registries {
	registries := options.Config.Sandbox.Registries
	if registries.NPM != nil && !options.Given.Has("npm-registry") {
		r.Log.Warnf("--audit ignores the configured npm registry; name it with --npm-registry to use it")
		registries.NPM = nil
	}
	if len(registries.FromHost) > 0 && !options.Given.Has("registry-settings") {
		r.Log.Warnf("--audit ignores the setting sandbox.registrySettings; use --registry-settings instead")
		registries.FromHost = nil
	}
	return registries
}

// auditContext returns what an audit must know of the command.
func (c Command) auditContext() sandbox.AuditContext {
	return sandbox.AuditContext{Brokered: c.brokeredHosts(), OwnFiles: c.ownHomeFiles()}
}

// ownHomeFiles returns the files that parallel-cc may write to the home directory as it starts the command.
func (c Command) ownHomeFiles() []client.File {
	runtimeDir, _ := fsutil.Below(provider.HomeDir, provider.RuntimeDir)
	commandDir, _ := fsutil.Below(provider.HomeDir, sandbox.SingleCommandDir)
	files := []client.File{agent.Wrapper()}
	for _, file := range c.script.files() {
		name := path.Join(commandDir, file.Name)
		files = append(files, client.File{Name: name, Content: string(file.Content)})
	}
	if zone := c.inherited.TimeZone; zone != nil && len(zone.Data) > 0 {
		name := path.Join(runtimeDir, tunnel.FallbackZoneFile)
		files = append(files, client.File{Name: name, Content: string(zone.Data)})
	}
	return files
}

// brokeredHosts returns the hosts that the command reaches through a broker, and not through the proxy.
func (c Command) brokeredHosts() []string {
	var hosts []string
	if c.access.Model != nil {
		hosts = append(hosts, c.access.Model.Upstream.Host)
	}
	if c.access.NPM == nil {
		return hosts
	}
	for _, registry := range c.access.NPM.Registries {
		hosts = append(hosts, registry.URL.Host)
	}
	return hosts
}
