package egress

import (
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"go.uber.org/goleak"

	. "parallel-cc/internal/test/testrig"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestNPMScopesListsOnlyScopesOfTheRegistry(t *testing.T) {
	t.Parallel()
	registry := &url.URL{Scheme: "https", Host: "registry.test", Path: "/npm"}
	checkout := t.TempDir()
	Equal(t, "the scopes without a file", len(NPMScopes(checkout, registry)), 0)

	Write(t, filepath.Join(checkout, ".npmrc"), strings.Join([]string{
		"registry=https://registry.test/npm",
		"@plain:registry=https://registry.test/npm",
		`@quoted:registry = "https://registry.test/npm/"`,
		"@other:registry=https://other.test/npm",
		"; @commented:registry=https://registry.test/npm",
	}, "\n"))
	Equal(t, "the scopes", strings.Join(NPMScopes(checkout, registry), " "), "@plain @quoted")
}
