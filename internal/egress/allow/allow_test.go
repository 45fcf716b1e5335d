package allow

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"strings"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

func TestListAllows(t *testing.T) {
	t.Parallel()
	tests := []struct{ rules, allowed, refused string }{
		{
			rules:   "Example.COM.",
			allowed: "example.com:80 EXAMPLE.com.:443",
			refused: "example.com:22 www.example.com:443 example.com.evil.test:443 notexample.com:443",
		},
		{
			rules:   "*.example.com:8443",
			allowed: "a.example.com:8443 a.b.example.com:8443",
			refused: "example.com:8443 a.example.com:443 aexample.com:8443",
		},
		{rules: "bücher.test", allowed: "xn--bcher-kva.test:443 BÜCHER.test:443", refused: "bucher.test:443"},
		{rules: "db.test:*", allowed: "db.test:1 db.test:65535", refused: "other.test:1"},
		{
			rules:   "*",
			allowed: "any.test:443 93.184.216.34:80",
			refused: "any.test:22 localhost:80 127.0.0.1:80 10.0.0.1:443 [::1]:443 169.254.169.254:80",
		},
		{
			rules:   "10.1.0.0/16:5432",
			allowed: "10.1.2.3:5432 [::ffff:10.1.2.3]:5432",
			refused: "10.2.0.1:5432 10.1.2.3:443 db.test:5432",
		},
		{
			rules:   "2001:db8::1, [fd00::/8]:22",
			allowed: "[2001:db8:0::1]:443 [fd00::5]:22",
			refused: "[2001:db8::2]:443 [fd00::5]:443",
		},
		{
			rules:   "localhost:5432",
			allowed: "localhost:5432 127.0.0.1:5432 [::1]:5432",
			refused: "localhost:5433 127.0.0.2:5432 a.localhost:5432 0.0.0.0:5432",
		},
		{rules: "127.0.0.1:5432", allowed: "localhost:5432", refused: "[::1]:5432"},
		{
			rules:   "@NPM @github",
			allowed: "registry.npmjs.org:443 github.com:22 raw.githubusercontent.com:443",
			refused: "pypi.org:443 gist.github.com:443",
		},
	}
	for _, test := range tests {
		list, err := Parse(test.rules)
		Must(t, err)
		for want, targets := range map[bool]string{true: test.allowed, false: test.refused} {
			for text := range strings.FieldsSeq(targets) {
				target, err := ParseTarget(text)
				Must(t, err)
				Equal(t, test.rules+" allows "+text, list.Allows(target), want)
			}
		}
	}
}

func TestEveryPresetParses(t *testing.T) {
	t.Parallel()
	for _, preset := range Presets() {
		_, err := Parse(preset)
		Must(t, err)
	}
}

func TestParseRejectsInvalidRules(t *testing.T) {
	t.Parallel()
	for _, text := range []string{
		"", ",", "a.test:", "a.test:0", "a.test:http", "a.*.test", "*a.test", "a.test/path", "a..test",
		"127.1", "0x7f000001", "0.0.0.0", "localhost:*", "fe80::1%eth0", "@", "10.0.0.0/33",
	} {
		if list, err := Parse(text); err == nil {
			t.Errorf("the rule %q is accepted as %v", text, list)
		}
	}
}

func TestParseTargetRejectsInvalidTargets(t *testing.T) {
	t.Parallel()
	for _, text := range []string{
		"a.test", ":80", "a.test:+80", "2130706433:80", "0177.0.0.1:80", "a.test\r\nHost:80", "a@b.test:80",
		"a.test\x00.b.test:80", "[fe80::1%lo]:80", "*.test:80", strings.Repeat("a.", 127) + "test:80",
	} {
		if target, err := ParseTarget(text); err == nil {
			t.Errorf("the target %q is accepted as %v", text, target)
		}
	}
}

func TestIsPublic(t *testing.T) {
	t.Parallel()
	for want, addresses := range map[bool]string{
		true: "8.8.8.8 172.32.0.1 2606:4700::1 64:ff9b::808:808 ::ffff:1.1.1.1",
		false: `0.0.0.0 0.1.2.3 127.9.9.9 10.0.0.1 172.16.0.1 192.168.1.1 169.254.169.254 100.100.100.200
			192.0.0.192 168.63.129.16 224.0.0.1 255.255.255.255
			:: ::1 ::7f00:1 fe80::1 fec0::1 fd00:ec2::254 ff02::1 ::ffff:127.0.0.1
			64:ff9b::a00:1 64:ff9b:1::1 2002:7f00:1:: 2001::1`,
	} {
		for text := range strings.FieldsSeq(addresses) {
			Equal(t, text, IsPublic(netip.MustParseAddr(text)), want)
		}
	}
}

func TestEachLoopbackPortIsForwardedOnce(t *testing.T) {
	t.Parallel()
	list, err := Parse("localhost:5432 127.0.0.1:5432 127.0.0.2 127.0.0.0/8:1 example.test:1")
	Must(t, err)
	var got []string
	for _, forward := range list.LoopbackForwards() {
		got = append(got, fmt.Sprint(forward.Listen, ">", forward.Target, " ", forward.Optional))
	}
	const want = "127.0.0.1:5432>localhost:5432 false, [::1]:5432>localhost:5432 true, " +
		"127.0.0.2:80>127.0.0.2:80 false, 127.0.0.2:443>127.0.0.2:443 false"
	Equal(t, "the forwards", strings.Join(got, ", "), want)
}

// randomTarget returns a HOST:PORT made of fragments that are hard to parse. Most results are invalid.
func randomTarget(random *rand.Rand) string {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	var fragments strings.Builder
	for range 1 + random.IntN(5) {
		fragments.WriteString(pick(
			"a", "B", "é", "ß", "1", "127", "0x", ".", ".", "-", "_", ":", "::", "[", "]", "ffff", "%", "*",
			"localhost", "1.2.3.4", "。", "\u00ad", "/", ",",
		))
	}
	host := fragments.String()
	return pick(host, "["+host+"]") + pick(":80", ":443", ":22")
}

// Every valid target has one canonical form, and the rule that a refusal suggests allows the target.
func TestSuggestedRuleAllowsItsTarget(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(5, 5))
	valid := 0
	for range 50_000 {
		text := randomTarget(random)
		target, err := ParseTarget(text)
		if err != nil || target.Addr.IsUnspecified() {
			continue
		}
		valid++
		reparsed, _ := ParseTarget(target.String())
		list, err := Parse(target.Rule())
		if reparsed != target || err != nil || !list.Allows(target) || (List{}).Allows(target) {
			t.Fatalf("%q is %v, then %v, with the rule %v (%v)", text, target, reparsed, list, err)
		}
	}
	if valid < 1000 {
		t.Errorf("only %d targets were valid", valid)
	}
}
