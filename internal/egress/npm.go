package egress

import (
	"context"
	"encoding/json"
	"net/url"
	"path/filepath"
	"strconv"
	"strings"

	"parallel-cc/internal/egress/allow"
	"parallel-cc/internal/egress/broker"
	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/textfile"
)

// NPM describes an npm registry that a sandbox may read with the user's token.
type NPM struct {
	Registry *url.URL
	Token    string
	// Scopes lists the package scopes that the project assigns to this registry.
	Scopes []string
	// LockSources and OpenNetwork decide which tarballs npm downloads through the broker.
	LockSources NPMLockSources
	// OpenNetwork means that the sandbox can reach every host by itself.
	OpenNetwork bool
}

// NPMScopes returns the package scopes that a checkout's .npmrc assigns to a registry.
func NPMScopes(checkout string, registry *url.URL) []string {
	file := filepath.Join(checkout, ".npmrc")
	if !fsutil.IsRegular(file) {
		return nil
	}
	text, _ := textfile.ReadForeign(file) // An unreadable file assigns no scopes.
	var scopes []string
	for line := range strings.Lines(text) {
		key, value, _ := strings.Cut(line, "=")
		scope, isRegistrySetting := strings.CutSuffix(strings.TrimSpace(key), ":registry")
		if isRegistrySetting && strings.HasPrefix(scope, "@") && strings.Trim(value, " \t\n\"'/") == registry.String() {
			scopes = append(scopes, scope)
		}
	}
	return scopes
}

func (s *setup) startNPMBroker(ctx context.Context) error {
	npm := s.options.NPM
	if npm == nil {
		return nil
	}
	registry := broker.NewRegistry(npm.Registry, npm.Token, s.options.Network.RedactingTransport(), s.log)
	address, err := s.gateway.brokerListeners.listen(ctx, "tcp", anyLoopbackPort, serveHTTP(registry))
	if err != nil {
		return err
	}
	brokerURL := "http://" + address + npm.Registry.EscapedPath() + "/"
	npmrc := "registry=" + brokerURL + "\n" +
		"//" + address + "/:_authToken=" + registry.Placeholder + "\n" +
		"audit=false\n"
	s.setEnv(s.addFile("npmrc", npmrc), "NPM_CONFIG_USERCONFIG")
	// Only environment variables take precedence over the project's own .npmrc.
	s.setEnv(brokerURL, "npm_config_registry", "pnpm_config_registry")
	// Lock files keep the real host, and npm replaces that host with the broker's address when it downloads.
	reachesPublic := npm.OpenNetwork || s.options.Hosts.Allows(allow.Target{Name: publicNPMHost, Port: 443})
	s.setEnv(npm.replacedHost(reachesPublic), "npm_config_replace_registry_host")
	for i, scope := range npm.Scopes {
		// npm converts a variable's name to lower case and replaces _ with -, and only then expands ${...} in
		// the name. So a scope that the conversion would change is passed through a second variable.
		if strings.Contains(scope, "_") || scope != strings.ToLower(scope) {
			alias := "parallelccscope" + strconv.Itoa(i)
			s.setEnv(scope, alias)
			scope = "${" + alias + "}"
		}
		s.setEnv(brokerURL, "npm_config_"+scope+":registry")
	}
	if len(npm.Scopes) > 0 {
		s.setEnv(pnpmScopeRoutes(npm.Scopes, brokerURL, registry.Placeholder), "pnpm_config__auth")
	}
	return nil
}

// pnpmScopeRoutes returns a value for pnpm's setting _auth. Recent versions of pnpm ignore npm's environment variables,
// and only this setting overrides the registry that a project assigns to a scope.
func pnpmScopeRoutes(scopes []string, brokerURL, placeholder string) string {
	type credential struct {
		Token string `json:"authToken"`
	}
	byScope := map[string]credential{}
	for _, scope := range scopes {
		byScope[scope] = credential{Token: placeholder}
	}
	//nolint:gosec // The token is only the placeholder. These types cannot fail to be encoded.
	encoded, _ := json.Marshal(map[string]map[string]credential{brokerURL: byScope})
	return string(encoded)
}
