package config

import (
	"net/url"
	"slices"
	"strings"

	"parallel-cc/internal/egress/outbound"
)

// Registries says which package registries a sandbox uses.
type Registries struct {
	// NPM is the registry that the broker serves. It is nil unless the user has named one.
	NPM *url.URL
	// FromHost lists the ecosystems for which the user's own registry settings apply in the sandbox.
	FromHost []Ecosystem
}

// Ecosystem is a group of package managers that use the same registries.
type Ecosystem string

// The values of --registry-settings.
const (
	EcosystemNPM    Ecosystem = "npm"
	EcosystemGo     Ecosystem = "go"
	EcosystemPython Ecosystem = "python"
	// noEcosystem cancels the earlier items, since a list only grows from one layer to the next.
	noEcosystem Ecosystem = "none"
)

// UsesHost reports whether the user's own registry settings for an ecosystem apply in the sandbox.
func (r Registries) UsesHost(ecosystem Ecosystem) bool { return slices.Contains(r.FromHost, ecosystem) }

func registrySettings(r *Registries) []Setting {
	return []Setting{{
		Key:        "sandbox.npmRegistry",
		Variables:  []string{"PARALLEL_CC_NPM_REGISTRY"},
		Flag:       "npm-registry",
		Usage:      "`URL` of an npm registry to read through the broker, which adds the token",
		NeedsTrust: Always,
		Binding:    Bind(&r.NPM, parseNPMRegistry),
		Doc: "The npm registry that npm, pnpm and Yarn read through a broker on the host. The broker adds the " +
			"token in `PARALLEL_CC_NPM_TOKEN`, which the sandbox never sees. An empty value means no registry. " +
			"A token that is given without a registry is for `https://registry.npmjs.org`.",
	}, {
		Key:        "sandbox.registrySettings",
		Kind:       KindList,
		Variables:  []string{"PARALLEL_CC_REGISTRY_SETTINGS"},
		Flag:       "registry-settings",
		Usage:      "use the host's registry settings for these `tools`: npm, go, python or none",
		NeedsTrust: Unless(string(noEcosystem)),
		Binding:    BindFunc(ignoreOrigin(parseEcosystems), r.addEcosystems),
		TrustWhen:  "unless it is `none`",
		Doc: "The tools whose registry settings on the host apply in the sandbox. `npm` serves the registries of " +
			"`~/.npmrc` through the broker, which adds their tokens. `go` passes `GOPROXY` and related settings, " +
			"and `python` the indexes of pip and uv, both without credentials. `none` cancels the earlier items. " +
			"An item can hold several of these, separated by commas.",
	}}
}

func parseNPMRegistry(text string) (*url.URL, error) {
	if text == "" {
		return nil, nil
	}
	return outbound.ParseEndpoint(text)
}

func parseEcosystems(text string) ([]Ecosystem, error) {
	choices := []string{string(EcosystemNPM), string(EcosystemGo), string(EcosystemPython), string(noEcosystem)}
	var ecosystems []Ecosystem
	for item := range strings.SplitSeq(text, ",") {
		name := strings.ToLower(strings.TrimSpace(item))
		if !slices.Contains(choices, name) {
			return nil, invalidChoice(item, choices)
		}
		ecosystems = append(ecosystems, Ecosystem(name))
	}
	return ecosystems, nil
}

func (r *Registries) addEcosystems(ecosystems []Ecosystem) {
	for _, ecosystem := range ecosystems {
		if ecosystem == noEcosystem {
			r.FromHost = nil
		} else {
			r.FromHost = append(r.FromHost, ecosystem)
		}
	}
}
