package run

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"parallel-cc/internal/config"
	"parallel-cc/internal/egress"
	"parallel-cc/internal/egress/broker"
	"parallel-cc/internal/egress/outbound"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/pkgconfig"
	"parallel-cc/internal/provider"
)

// resolveNPM returns the npm registries that a command may read, or nil. A plain run gets none unless the user has
// named a registry or asked for those of ~/.npmrc. Otherwise the token's variable alone would give such a run a way out
// that the user did not ask for.
func (r Runner) resolveNPM(request commandRequest) (*egress.NPM, error) {
	options := request.options
	settings := options.Config.Sandbox.Registries
	usesNPMRC := settings.UsesHost(config.EcosystemNPM)
	token, err := r.resolveNPMToken(request)
	if err != nil || (settings.NPM == nil && token == "" && !usesNPMRC) {
		return nil, err
	}
	resolver := npmResolver{log: r.Log, project: pkgconfig.ReadProjectNPMRC(options.Checkout.Top)}
	if usesNPMRC {
		resolver.user = pkgconfig.ReadUserNPMRC(r.Env, options.Checkout.Top)
	}
	registries, err := resolver.resolve(settings.NPM, token)
	if err != nil || registries == nil {
		return nil, err
	}
	for _, registry := range registries {
		if registry.Login.Secret != "" && outbound.InClear(registry.URL) {
			r.Log.Warnf("the npm token will be sent to %s unencrypted", registry.URL.Host)
		}
	}
	return &egress.NPM{
		Registries:  registries,
		LockSources: egress.ReadNPMLockSources(options.Checkout.Top, registries[0].URL),
	}, nil
}

// resolveNPMToken returns the token that the user gave to parallel-cc itself, if it applies to the command.
func (r Runner) resolveNPMToken(request commandRequest) (string, error) {
	options := request.options
	hasFlag := options.Given.Has("npm-token")
	if options.Config.Sandbox.Registries.NPM == nil && !hasFlag && !request.usesModel {
		return "", nil
	}
	token := cmp.Or(strings.TrimSpace(options.Access.NPMToken), r.Env.Get(NPMTokenVariable))
	token, err := broker.CleanSecret("the npm token", token)
	if err == nil && token == "" && hasFlag {
		r.Log.Warnf("--npm-token is blank, so no token is used")
	}
	return token, err
}

// npmResolver finds the registries for the broker, with their logins and scopes.
type npmResolver struct {
	log provider.Log
	// user is empty unless the user has asked for it.
	user pkgconfig.NPMRC
	// project is not trusted. It can only choose among the registries that the user has named.
	project pkgconfig.NPMRC
}

// resolve returns the default registry, followed by those of scopes. named and token may be empty. The result is nil
// if the broker would have nothing to add.
func (n npmResolver) resolve(named *url.URL, token string) ([]egress.NPMRegistry, error) {
	address := n.defaultRegistry(named, token)
	if address == "" {
		n.log.Warnf("your npm settings are not used, because %s chooses a registry that is not in %s",
			n.project.File, n.user.File)
		return nil, nil
	}
	first, err := n.newRegistry(address)
	if err != nil {
		return nil, err
	}
	if named != nil || first.IsPublic() {
		first.ChosenByProject = false
	}
	switch {
	case token == "":
	case named != nil || first.IsPublic():
		first.Login = broker.RegistryLogin{Secret: token}
	default:
		n.log.Warnf("the npm token is not sent to %s, which --npm-registry does not name", first.URL.Host)
	}
	registries, err := n.withScopes([]egress.NPMRegistry{first})
	if err != nil {
		return nil, err
	}
	if named == nil && len(registries) == 1 && first.IsPublic() && first.Login.Secret == "" {
		return nil, nil
	}
	return registries, nil
}

// defaultRegistry returns the URL of the registry for packages without a scope. It returns "" if the project chooses
// one that the user has not named, because the project's packages must not come from another registry instead.
func (n npmResolver) defaultRegistry(named *url.URL, token string) string {
	chosen := n.project.Registry()
	switch {
	case named != nil:
		return named.String()
	case chosen == "":
		return cmp.Or(n.user.Registry(), egress.PublicNPMRegistry)
	case n.user.Knows(chosen) || strings.TrimRight(chosen, "/") == egress.PublicNPMRegistry:
		return chosen
	case token != "":
		return egress.PublicNPMRegistry // A token without a registry names npm's own.
	}
	return ""
}

// withScopes assigns each scope to its registry, and adds the registries that are missing.
func (n npmResolver) withScopes(registries []egress.NPMRegistry) ([]egress.NPMRegistry, error) {
	fromProject := n.project.Scopes()
	fromUser := slices.DeleteFunc(n.user.Scopes(), func(scope pkgconfig.NPMScope) bool {
		return slices.ContainsFunc(fromProject, func(other pkgconfig.NPMScope) bool { return other.Name == scope.Name })
	})
	for _, scope := range slices.Concat(fromUser, fromProject) {
		index := slices.IndexFunc(registries, func(registry egress.NPMRegistry) bool {
			return registry.URL.String() == strings.TrimRight(scope.Registry, "/")
		})
		if index < 0 && n.user.Knows(scope.Registry) {
			registry, err := n.newRegistry(scope.Registry)
			if err != nil {
				return nil, err
			}
			index = len(registries)
			registries = append(registries, registry)
		}
		if index >= 0 {
			registries[index].Scopes = append(registries[index].Scopes, scope.Name)
		}
	}
	return registries, nil
}

func (n npmResolver) newRegistry(address string) (egress.NPMRegistry, error) {
	endpoint, err := outbound.ParseEndpoint(address)
	if err != nil {
		return egress.NPMRegistry{}, hint.With(fmt.Errorf("a registry in %s: %w", n.user.File, err),
			"write it as https://HOST[:PORT][/PATH], and put its login on a line of its own")
	}
	login := n.user.Login(endpoint.String())
	secret, err := broker.CleanSecret("the login for "+endpoint.Host+" in "+n.user.File, login.Secret)
	return egress.NPMRegistry{
		URL:             endpoint,
		Login:           broker.RegistryLogin{Basic: login.Basic, Secret: secret},
		ChosenByProject: !n.user.Uses(address),
	}, err
}

// registryVariables returns the user's settings for the registries of Go and Python, as far as they apply.
func (r Runner) registryVariables(request commandRequest) []string {
	if request.inContainer {
		return nil
	}
	settings := request.options.Config.Sandbox
	top := request.options.Checkout.Top
	var groups []pkgconfig.Variables
	if settings.Registries.UsesHost(config.EcosystemGo) {
		groups = append(groups, pkgconfig.GoVariables(r.Env, top))
	} else {
		// Without these, Go would send the names of private modules to the public proxy. Even a run with no allowed
		// host may reach that proxy, in a template's setup or after `sandbox update`.
		groups = append(groups, pkgconfig.GoPrivacyVariables(r.Env, top))
	}
	if settings.Registries.UsesHost(config.EcosystemPython) {
		groups = append(groups, pkgconfig.PythonVariables(r.Env, top))
	}
	var entries []string
	for _, group := range groups {
		for _, name := range group.WithoutLogin {
			r.Log.Warnf("the sandbox gets %s without its user name and password", name)
		}
		for _, name := range group.LeftOut {
			r.Log.Warnf("the sandbox does not get %s, which seems to hold a token; to pass it anyway, add `-e %[1]s`",
				name)
		}
		entries = append(entries, group.Entries...)
	}
	return entries
}
