package broker

import (
	"fmt"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

func TestGatewayTokenTakesPrecedenceOverAPIKey(t *testing.T) {
	t.Parallel()
	for token, want := range map[string]string{"token": "[Bearer token] []", " ": "[] [" + apiKey + "]"} {
		f := newFixtureWith(t, RespondWith("{}"), fixtureOptions{variables: []string{GatewayVariable + "=" + token}})
		f.post("{}")
		sent := f.api.Requests()[0].Header
		Equal(t, "the credentials that were sent", fmt.Sprint(sent["Authorization"], sent["X-Api-Key"]), want)
	}
}

func TestStoredLoginIsReadForEachRequest(t *testing.T) {
	t.Parallel()
	getenv := FakeGetenv("CLAUDE_CONFIG_DIR=" + t.TempDir())
	Write(t, LoginFile(getenv), `{"claudeAiOauth":{"accessToken":"first"}}`)
	credential, err := findCredential(t.Context(), getenv, AuthOAuth)
	Must(t, err)
	for content, want := range map[string]string{
		`{"claudeAiOauth":{"accessToken":"renewed"}}`:           "renewed <nil>",
		`{"claudeAiOauth":{"accessToken":"old","expiresAt":1}}`: "has expired",
		`{"claudeAiOauth":{"accessToken":"partial`:              "it is not valid JSON",
		`{}`: "there is no Claude login",
	} {
		Write(t, LoginFile(getenv), content)
		Contains(t, fmt.Sprintln(credential.Secret(t.Context())), want)
	}
}

func TestIsModelVariableCoversTheVariablesThatAreRead(t *testing.T) {
	t.Parallel()
	lookup := FakeGetenv(KeyVariable + "=" + apiKey)
	getenv := func(name string) string {
		Equal(t, name+" is a model variable", IsModelVariable(name), true)
		return lookup(name)
	}
	Must(t, new(ModelOptions).LoadFromEnv(t.Context(), getenv, AuthAPIKey))
	Equal(t, "PATH is a model variable", IsModelVariable("PATH"), false)
}
