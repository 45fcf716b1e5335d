package template

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
)

// LoginVariable is the environment variable that holds a registry login to use instead of that from `docker login`.
const LoginVariable = "SANDBOX_TEMPLATE_REGISTRY_AUTH"

// Registry is the image registry through which captured templates are shared. Each template is a tag of one repository.
type Registry struct {
	Host       string
	Repository string
	// Login is the value of LoginVariable.
	Login string
}

// Remote returns the image reference and login with which the named template is published or fetched.
func (r Registry) Remote(name string) (provider.Remote, error) {
	if r.Host == "" {
		return provider.Remote{}, hint.New("no registry is configured for templates",
			"run `parallel-cc config set templates.registry HOST[:PORT]`, or set SANDBOX_TEMPLATE_REGISTRY")
	}
	login, loginErr := parseLogin(strings.TrimSpace(r.Login))
	if err := errors.Join(loginErr, CheckName(name)); err != nil {
		return provider.Remote{}, err
	}
	image := r.Host + "/" + r.Repository + ":" + strings.ToLower(name)
	return provider.Remote{Image: image, User: login.Username, Password: login.Password}, nil
}

// registryLogin has the JSON form in which container engines take a login.
type registryLogin struct {
	Username string `json:"username"`
	Password string `json:"password"`
}

// parseLogin accepts USER:PASSWORD or a registryLogin in JSON, either of them plain or in base64. Empty text means that
// there is no login.
func parseLogin(text string) (registryLogin, error) {
	if text == "" {
		return registryLogin{}, nil
	}
	login := splitLogin(decodeIfBase64(text))
	if login.Username == "" || login.Password == "" {
		return registryLogin{}, hint.New(LoginVariable+" is not a valid registry login",
			"set it to USER:PASSWORD, or unset it to use the credentials from `docker login`")
	}
	return login, nil
}

// splitLogin returns an empty login for invalid JSON. The JSON error is dropped because it could quote the password.
func splitLogin(text string) registryLogin {
	if !strings.HasPrefix(text, "{") {
		username, password, _ := strings.Cut(text, ":")
		return registryLogin{Username: username, Password: password}
	}
	var login registryLogin
	if err := json.Unmarshal([]byte(text), &login); err != nil {
		return registryLogin{}
	}
	return login
}

// decodeIfBase64 decodes standard or URL-safe base64, with or without padding. It returns any other text unchanged.
func decodeIfBase64(text string) string {
	standard := strings.NewReplacer("-", "+", "_", "/", "=", "").Replace(text)
	decoded, err := base64.RawStdEncoding.DecodeString(standard)
	if err != nil {
		return text
	}
	return strings.TrimSpace(string(decoded))
}

// NewImageName returns a local image name for a template. The name has a random suffix, so no other template has it.
func NewImageName(name string) string {
	return provider.TemplateRepository + ":" + name + "-" + strings.ToLower(rand.Text()[:8])
}

// Publish pushes the image of a captured template to a registry.
func Publish(ctx context.Context, images provider.ImageStore, t Template, to provider.Remote) error {
	if !t.Captured() {
		return hint.New("template "+t.Name+" cannot be published, because it was not captured from a sandbox",
			"share it as a file with `parallel-cc templates export "+t.Name+"`, "+
				"or capture a sandbox with `parallel-cc templates capture SANDBOX NAME`")
	}
	return images.Publish(ctx, t.Image, to)
}

// Fetch pulls a template's image from a registry, and stores the template under name.
func (s Store) Fetch(
	ctx context.Context, images provider.ImageStore, from provider.Remote, name string,
) (Template, error) {
	if err := s.CheckFree(name); err != nil {
		return Template{}, err
	}
	image := NewImageName(name)
	description, err := images.Fetch(ctx, from, image)
	if err != nil {
		return Template{}, err
	}
	removeImageAfter := func(cause error) error {
		return errors.Join(fmt.Errorf("fetch the template: %w", cause), images.RemoveImage(ctx, image))
	}

	published, err := Parse("the metadata of "+from.Image, []byte(description))
	if err != nil {
		return Template{}, removeImageAfter(err)
	}
	// The description comes from someone else, so any commands and hosts in it are dropped.
	t := published.shareable()
	t.Name = name
	t.Image = image
	stored, err := s.Add(ctx, t)
	if err != nil {
		return Template{}, removeImageAfter(err)
	}
	return stored, nil
}
