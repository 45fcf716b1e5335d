package config

import (
	"strings"

	"parallel-cc/internal/hostenv"
)

// bindAuthMethod is BindChoice, except that the default gives way if a subscription's token is the only credential in
// env. A method that the user has chosen never does, because the other one is billed differently.
func bindAuthMethod(field *AuthMethod, env hostenv.Env) Binding {
	isSet := func(name string) bool { return strings.TrimSpace(env.Get(name)) != "" }
	parse := func(v Value) (AuthMethod, error) {
		hasKey := isSet("ANTHROPIC_API_KEY") || isSet("ANTHROPIC_AUTH_TOKEN")
		if v.Origin.Layer == Default && !hasKey && isSet("CLAUDE_CODE_OAUTH_TOKEN") {
			return AuthOAuth, nil
		}
		return AuthMethod(strings.ToLower(v.Text)), nil
	}
	return BindFunc(parse, func(method AuthMethod) { *field = method })
}
