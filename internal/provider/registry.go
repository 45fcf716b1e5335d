package provider

import (
	"errors"
	"fmt"
	"strings"

	"parallel-cc/internal/hint"
)

// Auto is the provider name that leaves the choice to Registry.Choose.
const Auto = "auto"

// Registry lists the providers in the order that Auto prefers them. Every provider is
// constructed for every command, so a constructor must not open a connection.
type Registry []Provider

// Names returns the name of each provider.
func (r Registry) Names() []string {
	var names []string
	for _, p := range r {
		names = append(names, p.Name())
	}
	return names
}

// Get returns the provider with the given name, and whether there is one.
func (r Registry) Get(name string) (Provider, bool) {
	for _, p := range r {
		if p.Name() == name {
			return p, true
		}
	}
	return nil, false
}

// NameOfFirst returns the name of the first provider whose features satisfy has, or "" if there is none.
// It lets a hint suggest a provider without naming one in code.
func (r Registry) NameOfFirst(has func(Features) bool) string {
	for _, p := range r {
		if has(p.Features()) {
			return p.Name()
		}
	}
	return ""
}

// Choose returns the named provider, and never falls back to another. For Auto it returns the first
// provider that suits the host. If none does, it returns the first of all, whose errors say what to install.
func (r Registry) Choose(name string) (Provider, error) {
	if name == Auto {
		return r.detect(), nil
	}
	p, ok := r.Get(name)
	if !ok {
		return nil, hint.New(fmt.Sprintf("unknown provider %q", name),
			"choose one of: "+strings.Join(r.Names(), ", "))
	}
	return p, nil
}

func (r Registry) detect() Provider {
	for _, p := range r {
		detector := p.Features().Detector
		if detector != nil && detector.Suits() {
			return p
		}
	}
	return r[0]
}

// Close closes every provider, even after one fails.
func (r Registry) Close() error {
	var errs []error
	for _, p := range r {
		errs = append(errs, p.Close())
	}
	return errors.Join(errs...)
}
