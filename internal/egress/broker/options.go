package broker

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"parallel-cc/internal/egress/broker/pricing"
	"parallel-cc/internal/egress/budget"
	"parallel-cc/internal/egress/outbound"
	"parallel-cc/internal/hint"
)

// The environment variables from which Claude Code takes its endpoint and its credential.
const (
	BaseURLVariable = "ANTHROPIC_BASE_URL"
	KeyVariable     = "ANTHROPIC_API_KEY"
	GatewayVariable = "ANTHROPIC_AUTH_TOKEN"
	OAuthVariable   = "CLAUDE_CODE_OAUTH_TOKEN"
	HeadersVariable = "ANTHROPIC_CUSTOM_HEADERS"
)

const (
	anthropicHost  = "api.anthropic.com"
	defaultBaseURL = "https://" + anthropicHost
)

// IsModelVariable reports whether the model broker reads an environment variable on the host.
// The host's value of such a variable must stay out of a sandbox that uses the broker.
func IsModelVariable(name string) bool {
	names := []string{BaseURLVariable, KeyVariable, GatewayVariable, OAuthVariable, HeadersVariable}
	return slices.Contains(names, name)
}

// ModelOptions says where the model API is, and how a sandbox may use the API.
type ModelOptions struct {
	Upstream   *url.URL
	Credential Credential
	// Headers are added to every request. An API gateway may require them.
	Headers http.Header
	// AllowServerTools permits requests that make the API contact other services.
	AllowServerTools bool
	// Account is charged for every response.
	Account *budget.Account
	// PriceOverrides add to the built-in prices, and take precedence over them.
	PriceOverrides pricing.Table
}

// LoadFromEnv sets Credential, Upstream and Headers from Claude Code's environment variables and stored login.
func (o *ModelOptions) LoadFromEnv(ctx context.Context, getenv func(string) string, method AuthMethod) error {
	credential, err := findCredential(ctx, getenv, method)
	if err != nil {
		return err
	}
	upstream, err := outbound.ParseEndpoint(cmp.Or(strings.TrimSpace(getenv(BaseURLVariable)), defaultBaseURL))
	if err != nil {
		return fmt.Errorf("%s: %w", BaseURLVariable, err)
	}
	headers, err := parseCustomHeaders(getenv(HeadersVariable))
	if err != nil {
		return err
	}
	o.Credential = credential
	o.Upstream = upstream
	o.Headers = headers
	return nil
}

// parseCustomHeaders parses the value of HeadersVariable, which has one NAME: VALUE on each line.
func parseCustomHeaders(text string) (http.Header, error) {
	headers := http.Header{}
	for line := range strings.Lines(text) {
		name, value, hasColon := strings.Cut(strings.TrimSpace(line), ":")
		if name == "" {
			continue
		}
		if !hasColon || !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return nil, hint.New(HeadersVariable+" has a line that is not a valid HTTP header",
				"write one NAME: VALUE on each line")
		}
		headers.Add(name, strings.TrimSpace(value))
	}
	return headers, nil
}
