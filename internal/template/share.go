package template

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/secret"
)

// LoginVariable holds a login for the registry, in place of `docker login`'s.
const LoginVariable = "SANDBOX_TEMPLATE_REGISTRY_AUTH"

// Registry is where captured templates are shared, each as a tag of one repository.
type Registry struct {
	Host, Repository string
	// Login is the value of LoginVariable.
	Login string
}

// Remote returns where a template is, or would be.
func (r Registry) Remote(name string) (remote provider.Remote, err error) {
	if r.Host == "" {
		return remote, hint.New("no registry is configured for templates", "run `parallel-cc config set templates.registry HOST[:PORT]`, or set SANDBOX_TEMPLATE_REGISTRY")
	}
	remote.Image = r.Host + "/" + r.Repository + ":" + strings.ToLower(name)
	remote.User, remote.Password, err = parseLogin(strings.TrimSpace(r.Login))
	return remote, errors.Join(err, CheckName(name))
}

// parseLogin takes USER:PASSWORD or the engine's JSON, each plain or in base64.
func parseLogin(text string) (user, password string, err error) {
	if text == "" {
		return "", "", nil
	}
	if decoded, err := base64.RawStdEncoding.DecodeString(strings.NewReplacer("-", "+", "_", "/", "=", "").Replace(text)); err == nil {
		text = strings.TrimSpace(string(decoded))
	}
	var login struct{ Username, Password string }
	if !strings.HasPrefix(text, "{") {
		login.Username, login.Password, _ = strings.Cut(text, ":")
	} else if json.Unmarshal([]byte(text), &login) != nil {
		login.Username = ""
	}
	if login.Username == "" || login.Password == "" {
		return "", "", hint.New(LoginVariable+" is not a login", "write USER:PASSWORD, or unset it to use `docker login`")
	}
	return login.Username, login.Password, nil
}

// NewImageName is never one that another template has.
func NewImageName(name string) string {
	return provider.TemplateRepository + ":" + name + "-" + strings.ToLower(rand.Text()[:8])
}

// portable is the part of a template that travels with its image: nothing that
// is secret, and nothing that would run a command or open the network.
func (t Template) portable() Template {
	shared := Template{
		Name: t.Name, Description: t.Description, E2BTemplate: cmp.Or(t.E2BTemplate, DefaultE2B),
		Environment: maps.Clone(t.Environment), CapturedPaths: t.CapturedPaths, FormatVersion: formatVersion,
	}
	maps.DeleteFunc(shared.Environment, secret.IsVariable)
	return shared
}

// Private names the variables that stay behind when the template is published.
func (t Template) Private() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(t.Environment)), func(name string) bool { return !secret.IsVariable(name, t.Environment[name]) })
}

// Publish pushes a captured template.
func Publish(ctx context.Context, archivist provider.Archivist, t Template, to provider.Remote) error {
	if !t.Captured() {
		return hint.New("the template "+t.Name+" has no image of its own to publish", "make one with `parallel-cc templates capture`, or share its file with `templates export`")
	}
	return archivist.Publish(ctx, t.Image, to)
}

// Fetch pulls a template, and stores it under name.
func (s Store) Fetch(ctx context.Context, archivist provider.Archivist, from provider.Remote, name string) (Template, error) {
	if err := s.CheckFree(name); err != nil {
		return Template{}, err
	}
	image := NewImageName(name)
	note, err := archivist.Fetch(ctx, from, image)
	if err != nil {
		return Template{}, err
	}
	t, err := Parse("the description in "+from.Image, []byte(note))
	if t = t.portable(); err == nil {
		t.Name, t.Image = name, image
		t, err = s.Add(ctx, t)
	}
	if err != nil {
		return t, errors.Join(fmt.Errorf("fetch the template: %w", err), archivist.RemoveImage(ctx, image))
	}
	return t, nil
}
