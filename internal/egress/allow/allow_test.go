package allow

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"strings"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

func TestWhatARuleAllows(t *testing.T) {
	for _, c := range []struct{ rules, allowed, refused string }{
		{"Example.COM.", "example.com:80 EXAMPLE.com.:443", "example.com:22 www.example.com:443 example.com.evil.test:443 notexample.com:443"},
		{"*.example.com:8443", "a.example.com:8443 a.b.example.com:8443", "example.com:8443 a.example.com:443 aexample.com:8443"},
		{"bücher.test", "xn--bcher-kva.test:443 BÜCHER.test:443", "bucher.test:443"},
		{"db.test:*", "db.test:1 db.test:65535", "other.test:1"},
		{"*", "any.test:443 93.184.216.34:80", "any.test:22 localhost:80 127.0.0.1:80 10.0.0.1:443 [::1]:443 169.254.169.254:80"},
		{"10.1.0.0/16:5432", "10.1.2.3:5432 [::ffff:10.1.2.3]:5432", "10.2.0.1:5432 10.1.2.3:443 db.test:5432"},
		{"2001:db8::1, [fd00::/8]:22", "[2001:db8:0::1]:443 [fd00::5]:22", "[2001:db8::2]:443 [fd00::5]:443"},
		{"localhost:5432", "localhost:5432 127.0.0.1:5432 [::1]:5432", "localhost:5433 127.0.0.2:5432 a.localhost:5432 0.0.0.0:5432"},
		{"127.0.0.1:5432", "localhost:5432", "[::1]:5432"},
		{"@NPM @github", "registry.npmjs.org:443 github.com:22 raw.githubusercontent.com:443", "pypi.org:443 gist.github.com:443"},
	} {
		list, err := Parse(c.rules)
		Must(t, err)
		for want, targets := range map[bool]string{true: c.allowed, false: c.refused} {
			for text := range strings.FieldsSeq(targets) {
				target, err := ParseTarget(text)
				Must(t, err)
				Equal(t, c.rules+" allows "+text, list.Allows(target), want)
			}
		}
	}
	for _, preset := range Presets() {
		_, err := Parse(preset)
		Must(t, err)
	}
}

func TestWhatIsNoRuleOrTarget(t *testing.T) {
	for _, text := range []string{"", ",", "a.test:", "a.test:0", "a.test:http", "a.*.test", "*a.test", "a.test/path", "a..test", "127.1", "0x7f000001", "0.0.0.0", "localhost:*", "fe80::1%eth0", "@", "10.0.0.0/33"} {
		if list, err := Parse(text); err == nil {
			t.Errorf("the rule %q is taken as %v", text, list)
		}
	}
	for _, text := range []string{"a.test", ":80", "a.test:+80", "2130706433:80", "0177.0.0.1:80", "a.test\r\nHost:80", "a@b.test:80", "a.test\x00.b.test:80", "[fe80::1%lo]:80", "*.test:80", strings.Repeat("a.", 127) + "test:80"} {
		if target, err := ParseTarget(text); err == nil {
			t.Errorf("the target %q is taken as %v", text, target)
		}
	}
}

func TestWhichAddressesArePublic(t *testing.T) {
	for want, addresses := range map[bool]string{
		true: "8.8.8.8 172.32.0.1 2606:4700::1 64:ff9b::808:808 ::ffff:1.1.1.1",
		false: `0.0.0.0 0.1.2.3 127.9.9.9 10.0.0.1 172.16.0.1 192.168.1.1 169.254.169.254 100.100.100.200 192.0.0.192 168.63.129.16 224.0.0.1 255.255.255.255
			:: ::1 ::7f00:1 fe80::1 fec0::1 fd00:ec2::254 ff02::1 ::ffff:127.0.0.1 64:ff9b::a00:1 64:ff9b:1::1 2002:7f00:1:: 2001::1`,
	} {
		for text := range strings.FieldsSeq(addresses) {
			Equal(t, text, IsPublic(netip.MustParseAddr(text)), want)
		}
	}
}

func TestLoopbackRulesAreMirroredOnce(t *testing.T) {
	list, err := Parse("localhost:5432 127.0.0.1:5432 127.0.0.2 127.0.0.0/8:1 example.test:1")
	Must(t, err)
	var got []string
	for _, m := range list.Mirrors() {
		got = append(got, fmt.Sprint(m.At, ">", m.Target, " ", m.Optional))
	}
	Equal(t, "mirrors", strings.Join(got, ", "),
		"127.0.0.1:5432>localhost:5432 false, [::1]:5432>localhost:5432 true, 127.0.0.2:80>127.0.0.2:80 false, 127.0.0.2:443>127.0.0.2:443 false")
}

// Whatever a sandbox asks for has one spelling, and the flag that we suggest allows it.
func TestTheSuggestedRuleAllowsItsTarget(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 5))
	pieces := []string{"a", "B", "é", "ß", "1", "127", "0x", ".", ".", "-", "_", ":", "::", "[", "]", "ffff", "%", "*", "localhost", "1.2.3.4", "。", "\u00ad", "/", ","}
	valid := 0
	for range 50_000 {
		host := ""
		for range 1 + random.IntN(5) {
			host += pieces[random.IntN(len(pieces))]
		}
		target, err := ParseTarget([]string{host, "[" + host + "]"}[random.IntN(2)] + []string{":80", ":443", ":22"}[random.IntN(3)])
		if err != nil || target.Addr.IsUnspecified() {
			continue
		}
		valid++
		again, _ := ParseTarget(target.String())
		list, err := Parse(target.Rule())
		if again != target || err != nil || !list.Allows(target) || (List{}).Allows(target) {
			t.Fatalf("%q is %v, then %v, with the rule %v (%v)", host, target, again, list, err)
		}
	}
	if valid < 1000 {
		t.Errorf("only %d targets were valid", valid)
	}
}
