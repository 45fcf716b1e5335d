package provider

import (
	"errors"
	"fmt"
	"strings"

	"parallel-cc/internal/hint"
)

// Auto is the provider name that leaves the choice to the registry.
const Auto = "auto"

// Registry lists the back ends, in the order that Auto prefers them. Making a
// back end must not connect to anything.
type Registry []Provider

// Names returns the name of each back end.
func (r Registry) Names() []string {
	var names []string
	for _, p := range r {
		names = append(names, p.Name())
	}
	return names
}

// Choose returns the named back end, and never falls back to another. For Auto it
// is the first that suits, or else the first, whose error says what to install.
func (r Registry) Choose(name string) (Provider, error) {
	for _, p := range r {
		if candidate, ok := p.(Candidate); name == p.Name() || (name == Auto && ok && candidate.Suits()) {
			return p, nil
		}
	}
	if name == Auto {
		return r[0], nil
	}
	return nil, hint.New(fmt.Sprintf("there is no provider %q", name), "choose one of: "+strings.Join(r.Names(), ", "))
}

// Close closes every back end.
func (r Registry) Close() error {
	var errs []error
	for _, p := range r {
		errs = append(errs, p.Close())
	}
	return errors.Join(errs...)
}
