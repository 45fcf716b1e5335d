package template

import (
	"encoding/base64"
	"fmt"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

func TestRemoteAcceptsEveryFormOfLogin(t *testing.T) {
	t.Parallel()
	const asJSON = `{"username":"dev","password":"p:w?>"}`
	for _, login := range []string{
		"dev:p:w?>",
		asJSON,
		base64.StdEncoding.EncodeToString([]byte("dev:p:w?>\n")),
		base64.URLEncoding.EncodeToString([]byte(asJSON)),
	} {
		remote, err := Registry{Host: "registry.test", Repository: "team", Login: login}.Remote("web")
		Must(t, err)
		Equal(t, login, fmt.Sprint(remote), "{registry.test/team:web dev p:w?>}")
	}
}

func TestRemoteDoesNotQuoteAnInvalidLogin(t *testing.T) {
	t.Parallel()
	_, err := Registry{Host: "registry.test", Repository: "team", Login: "just-a-secret!"}.Remote("web")
	Equal(t, "error", fmt.Sprint(err), LoginVariable+" is not a valid registry login")
}
