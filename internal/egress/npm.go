package egress

import (
	"context"
	_ "embed" // The script for Node is embedded.
	"encoding/json"
	"net/url"
	"strconv"
	"strings"

	"parallel-cc/internal/egress/allow"
	"parallel-cc/internal/egress/broker"
	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/tunnel"
)

// PublicNPMRegistry is the URL of npm's own registry.
const PublicNPMRegistry = "https://" + publicNPMHost

// npmPreloadScript sends the requests of npm, pnpm and Yarn to the brokers, whatever URL a lock file names.
//
//go:embed npmpreload.cjs
var npmPreloadScript string

// NPM describes the npm registries that a sandbox may read with the user's logins.
type NPM struct {
	// Registries starts with the default registry. The others are for scopes.
	Registries []NPMRegistry
	// LockSources and OpenNetwork decide which tarballs npm downloads through the default registry's broker.
	LockSources NPMLockSources
	// OpenNetwork means that the sandbox can reach every host by itself.
	OpenNetwork bool
}

// NPMRegistry is one registry, which gets a broker of its own.
type NPMRegistry struct {
	URL   *url.URL
	Login broker.RegistryLogin
	// Scopes lists the package scopes that the project or the user assigns to this registry.
	Scopes []string
	// ChosenByProject means that the user has only a login for this URL, and has not said that it is a registry.
	ChosenByProject bool
}

// IsPublic reports whether this is npm's own registry.
func (r NPMRegistry) IsPublic() bool { return r.URL.String() == PublicNPMRegistry }

// npmRoute leads from a registry to its broker. The JSON form is for npmPreloadScript.
type npmRoute struct {
	// Registry and Broker are URLs with the same path, which ends in a slash.
	Registry    string `json:"registry"`
	Broker      string `json:"broker"`
	Placeholder string `json:"placeholder"`
	address     string
	scopes      []string
}

func (s *setup) startNPMBroker(ctx context.Context) error {
	npm := s.options.NPM
	if npm == nil {
		return nil
	}
	var routes []npmRoute
	for _, registry := range npm.Registries {
		handler := broker.NewRegistry(registry.URL, registry.Login, s.options.Network.RedactingTransport(), s.log)
		handler.StandardPathsOnly = registry.ChosenByProject
		address, err := s.gateway.brokerListeners.listen(ctx, "tcp", anyLoopbackPort, serveHTTP(handler))
		if err != nil {
			return err
		}
		routes = append(routes, npmRoute{
			Registry:    registry.URL.String() + "/",
			Broker:      "http://" + address + registry.URL.EscapedPath() + "/",
			Placeholder: handler.Placeholder,
			address:     address,
			scopes:      registry.Scopes,
		})
	}
	s.setEnv(s.addFile("npmrc", npmrcFor(routes)), "NPM_CONFIG_USERCONFIG")
	// Only environment variables take precedence over the project's own .npmrc.
	s.setEnv(routes[0].Broker, "npm_config_registry", "pnpm_config_registry")
	s.setNPMScopes(routes)
	s.setYarnRegistry(npm.Registries)

	// Lock files keep the real host, and npm replaces that host with the broker's address when it downloads.
	reachesPublic := npm.OpenNetwork || s.options.Hosts.Allows(allow.Target{Name: publicNPMHost, Port: 443})
	s.setEnv(npm.replacedHost(reachesPublic), "npm_config_replace_registry_host")
	return s.preloadNPMRoutes(ctx, npmPreloadSettings{
		Routes:               routes,
		ReplacedHost:         npm.replacedHostWithPreload(reachesPublic),
		FallbackReplacedHost: npm.replacedHost(reachesPublic),
	})
}

// npmrcFor returns the user's .npmrc for the sandbox.
func npmrcFor(routes []npmRoute) string {
	lines := []string{"registry=" + routes[0].Broker, "audit=false"}
	for _, route := range routes {
		lines = append(lines, "//"+route.address+"/:_authToken="+route.Placeholder)
		for _, scope := range route.scopes {
			lines = append(lines, scope+":registry="+route.Broker)
		}
	}
	return strings.Join(lines, "\n") + "\n"
}

// setNPMScopes overrides the registries that the project assigns to scopes.
func (s *setup) setNPMScopes(routes []npmRoute) {
	count := 0
	for _, route := range routes {
		for _, scope := range route.scopes {
			// npm converts a variable's name to lower case and replaces _ with -, and only then expands ${...} in
			// the name. So a scope that the conversion would change is passed through a second variable.
			if strings.Contains(scope, "_") || scope != strings.ToLower(scope) {
				alias := "parallelccscope" + strconv.Itoa(count)
				s.setEnv(scope, alias)
				scope = "${" + alias + "}"
			}
			s.setEnv(route.Broker, "npm_config_"+scope+":registry")
			count++
		}
	}
	if count > 0 {
		s.setEnv(pnpmScopeRoutes(routes), "pnpm_config__auth")
	}
}

// pnpmScopeRoutes returns a value for pnpm's setting _auth. Recent versions of pnpm ignore npm's environment variables,
// and only this setting overrides the registry that a project assigns to a scope.
func pnpmScopeRoutes(routes []npmRoute) string {
	type credential struct {
		Token string `json:"authToken"`
	}
	byBroker := map[string]map[string]credential{}
	for _, route := range routes {
		byScope := map[string]credential{}
		for _, scope := range route.scopes {
			byScope[scope] = credential{Token: route.Placeholder}
		}
		if len(byScope) > 0 {
			byBroker[route.Broker] = byScope
		}
	}
	//nolint:gosec // The token is only the placeholder. These types cannot fail to be encoded.
	encoded, _ := json.Marshal(byBroker)
	return string(encoded)
}

// setYarnRegistry configures Yarn 2 and later, which read no .npmrc. They get the registry's real URL, so that they
// write the same lock file as on the host.
func (s *setup) setYarnRegistry(registries []NPMRegistry) {
	first := registries[0].URL
	s.setEnv(first.String(), "YARN_NPM_REGISTRY_SERVER")
	if first.Scheme == "http" {
		s.setEnv(first.Hostname(), "YARN_UNSAFE_HTTP_WHITELIST")
	}
}

// npmPreloadSettings is what npmPreloadScript reads from its variable.
type npmPreloadSettings struct {
	Routes []npmRoute `json:"routes"`
	// The script changes npm's setting replace-registry-host from FallbackReplacedHost to ReplacedHost.
	ReplacedHost         string `json:"replacedHost"`
	FallbackReplacedHost string `json:"fallbackReplacedHost"`
}

// preloadNPMRoutes makes Node load npmPreloadScript. The script is not in the gateway's own directory, because Node
// would fail to start for a background process once that directory is gone.
func (s *setup) preloadNPMRoutes(ctx context.Context, settings npmPreloadSettings) error {
	encoded, err := json.Marshal(settings)
	if err != nil {
		return err
	}
	script := client.File{Name: "npm-preload.cjs", Content: npmPreloadScript}
	s.setEnv(string(encoded), "PARALLEL_CC_NPM_ROUTES")
	s.setEnv(provider.RuntimeDir+"/"+script.Name, tunnel.NodePreloadVariable)
	if s.options.Shared {
		// Replacing the file would hide it for a moment from the commands that are running.
		existing, _ := s.sandbox.Get(ctx, provider.RuntimeDir+"/"+script.Name, int64(len(script.Content))+1)
		if string(existing) == script.Content {
			return nil
		}
	}
	return s.sandbox.Put(ctx, provider.RuntimeDir, script)
}
