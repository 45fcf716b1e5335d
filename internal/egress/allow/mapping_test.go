package allow

import (
	"fmt"
	"net/netip"
	"testing"

	"parallel-cc/internal/hint"
	. "parallel-cc/internal/test/testrig"
)

func TestAMappedPortLeadsOnlyToTheHostsOtherPort(t *testing.T) {
	t.Parallel()
	list, err := Parse("localhost:5432=1 localhost:5432=18432 localhost:5432 127.0.0.2:80=8080 localhost:6379")
	Must(t, err)
	for address, want := range map[string]string{
		"127.0.0.1:5432":          "127.0.0.1:18432",
		"[::1]:5432":              "[::1]:18432",
		"[::ffff:127.0.0.1]:5432": "127.0.0.1:18432",
		"127.0.0.2:80":            "127.0.0.2:8080",
		"127.0.0.1:6379":          "127.0.0.1:6379",
		"192.0.2.1:5432":          "192.0.2.1:5432",
	} {
		from := netip.MustParseAddrPort(address)
		Equal(t, "the destination of "+address, list.Destination(from.Addr(), from.Port()).String(), want)
	}
	Equal(t, "the host's port is allowed by its own number", list.Allows(Target{Name: "localhost", Port: 18432}), false)
}

func TestAnInvalidMappingShowsTheRightForm(t *testing.T) {
	t.Parallel()
	for _, text := range []string{
		"localhost=5432", "localhost:5432=", "localhost:5432=0", "localhost:5432=db:1", "localhost:1=2=3",
		"example.com:80=8080", "127.0.0.0/8:80=8080", "localhost:5432:18432",
	} {
		_, err := Parse(text)
		Equal(t, "the hint for "+text, hint.Of(err), mappingRemedy)
	}
}

func TestPortsCollectsEveryRuleForAName(t *testing.T) {
	t.Parallel()
	list, err := Parse("a.test:22 *.test a.test:443 any.example:* 10.0.0.0/8:5432")
	Must(t, err)
	for name, want := range map[string]string{
		"a.test": "[22 80 443] false", "b.test": "[80 443] false", "any.example": "[80 443] true", "test": "[] false",
	} {
		Equal(t, "the ports of "+name, fmt.Sprint(list.Ports(name)), want)
	}
}
