//go:build linux

package pkgconfig

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"parallel-cc/internal/hostenv"
	. "parallel-cc/internal/test/testrig"
)

func TestUserNPMRC(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	Write(t, home+"/.npmrc", "\ufeff"+strings.Join([]string{
		"registry=https://registry.test/npm/ ; the mirror",
		"@plain:registry=https://registry.test/npm",
		`@quoted:registry = "https://other.test/"`,
		"; @commented:registry=https://registry.test/npm",
		"@bad name:registry=https://registry.test/npm",
		"",
		"//registry.test/:_authToken=${TOKEN}",
		"//registry.test/team/:_authToken=team",
		"//other.test/:username=dev",
		`//other.test/:_password="cHc="`,
	}, "\r\n"))
	env := hostenv.New([]string{"HOME=" + home, "TOKEN=dummy"})
	rc := ReadUserNPMRC(env, t.TempDir())
	Equal(t, "the registry", rc.Registry(), "https://registry.test/npm/")
	Equal(t, "the scopes", fmt.Sprint(rc.Scopes()), "[{@plain https://registry.test/npm} {@quoted https://other.test/}]")
	for registry, want := range map[string]NPMLogin{
		"https://registry.test/npm":      {Secret: "dummy"},
		"https://registry.test/team/npm": {Secret: "team"},
		"https://other.test":             {Basic: true, Secret: "ZGV2OnB3"},
		"https://registry.test.evil":     {},
		"https://registry.test:8443":     {},
	} {
		Equal(t, registry, rc.Login(registry), want)
	}
	for registry, want := range map[string]bool{
		"https://registry.test/npm": true, "https://registry.test/team/": true,
		"http://registry.test/team": false, "https://registry.test/-/npm/v1": false,
	} {
		Equal(t, "knows "+registry, rc.Knows(registry), want)
	}
	Equal(t, "a file in the checkout", ReadUserNPMRC(env, home).Registry(), "")
}

func TestVariablesHaveNoCredentials(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	Write(t, home+"/.config/go/env", "GOPRIVATE=corp.test/*\nGOPROXY=https://overridden.test\n")
	Write(t, home+"/.config/pip/pip.conf", "[global]\r\nindex_url: https://dev:pw@pip.test/simple\r\n"+
		"extra-index-url =\r\n  https://a.test\r\n  https://b.test\r\n[search]\r\ntrusted-host = unused.test\r\n")
	env := hostenv.New([]string{
		"HOME=" + home, "GOPROXY=dev:pw@first.test,https://dev:p@w@go.test|direct",
		"UV_INDEX=corp=https://uv.test/aB3dE6gH9jK2mN5pQ8/simple", "UV_INDEX_URL=https://uv.test/simple?token=pw",
	})
	Equal(t, "Go", fmt.Sprint(GoVariables(env, "/checkout")),
		"{[GOPRIVATE=corp.test/* GOPROXY=first.test,https://go.test|direct] [GOPROXY] []}")
	Equal(t, "Python", fmt.Sprint(PythonVariables(env, "/checkout")),
		"{[PIP_INDEX_URL=https://pip.test/simple PIP_EXTRA_INDEX_URL=https://a.test https://b.test] [PIP_INDEX_URL] [UV_INDEX UV_INDEX_URL]}")
}

func TestNoFormOfLoginSurvives(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	for range 300 {
		login := "SECRET" + pick("", ":", "@", "/", ",", "|", " ", "?", "#", "%40") + "SECRET"
		value := pick("", "direct,", "https://a.test ", "name=") + pick("https://", "") + login + "@host.test" + pick("", "/simple")
		var variables Variables
		variables.add("NAME", value)
		Equal(t, "the login is left in "+value, strings.Contains(fmt.Sprint(variables), "SECRET"), false)
	}
}

func TestPNPMStoreIsTheHostsOwn(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	home := root + "/home"
	checkout := root + "/checkout"
	store := func(entries ...string) string { return PNPMStore(hostenv.New(append(entries, "HOME="+home)), checkout) }
	Write(t, checkout+"/package.json", "{}")
	Write(t, checkout+"/.npmrc", "store-dir=/usr/bin")
	Equal(t, "by default", store(), home+"/.local/share/pnpm/store")
	Equal(t, "with PNPM_HOME", store("PNPM_HOME="+root+"/pnpm"), root+"/pnpm/store")
	Equal(t, "with a version", store("pnpm_config_store_dir=/stores/v10"), "/stores")
	Equal(t, "in the checkout", store("npm_config_store_dir="+checkout+"/store"), "")
	Write(t, home+"/.config/pnpm/rc", "store-dir=~/chosen\n")
	Equal(t, "from the user's file", store(), home+"/chosen")

	Write(t, checkout+"/package-lock.json", "{}")
	Equal(t, "for a project of npm's", store(), "")
	Write(t, home+"/chosen/v10/file", "")
	Equal(t, "for a user of pnpm", store(), home+"/chosen")
}
