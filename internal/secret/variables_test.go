package secret

import (
	"strings"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

func TestTexts(t *testing.T) {
	t.Parallel()
	for entry, want := range map[string]string{
		"NODE_ENV=production":                            "",
		"PATH=/usr/local/bin:/usr/bin:/bin":              "",
		"NODE_OPTIONS=--max-old-space-size=4096":         "",
		"TARGET=x86_64-unknown-linux-gnu":                "",
		"GIT_AUTHOR_NAME=Robert":                         "",
		"PWD=somewhere":                                  "",
		"KEY_FILE=/run/key":                              "",
		"SITE=https://example.test/0123456789abcdef0123": "",
		"TOKEN=":                        "",
		"API_KEY=1":                     "API_KEY=1",
		"POSTGRES_PASSWORD=postgres":    "POSTGRES_PASSWORD=postgres",
		"DB_PASS=s3cr3t":                "s3cr3t",
		"MYSQL_PWD=hunter3":             "hunter3",
		"apikey=Abcdef":                 "Abcdef",
		"X=abc/defghijklmnop0123":       "abc/defghijklmnop0123",
		"DB=postgres://me:pw@db.test/x": "postgres://me:pw@db.test/x",
	} {
		Equal(t, entry, strings.Join(Texts([]string{entry}), " "), want)
	}
}

func TestIsVariableDistinguishesKeysFromPaths(t *testing.T) {
	t.Parallel()
	Equal(t, "a key", IsVariable("AWS_SECRET_ACCESS_KEY", "/JalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY"), true)
	Equal(t, "a path", IsVariable("KEY_FILE", "/Users/Robert2/Library/keys/deploy.pem"), false)
}

func TestIsInBuildSetting(t *testing.T) {
	t.Parallel()
	for entry, want := range map[string]bool{
		"V=1":                             false,
		"API_TOKEN=":                      false,
		"OUT=out/linux/amd64/release/bin": false,
		"RUN=TestParsesUTF8Correctly":     false,
		"COMMIT=e83c5163316f89bfbde7d9ab23ca2e25604af290": false,
		"CFLAGS=-O2 -DLEVEL=3":                            false,
		"KEY_FILE=/run/key":                               false,
		"REPO=ssh://git@host.test/a":                      false,
		"API_TOKEN=1":                                     true,
		"DB=postgres://me:pw@db.test/x":                   true,
		"ARGS=-v --token=abc":                             true,
		"=PASSWORD := abc":                                true,
		"DISABLE_AUTH=yes":                                false,
		"ENABLE_AUTH=1":                                   false,
		"CFLAGS=-O2 -DUSE_AUTH=1":                         false,
		"RUN=TestHTTP2Server404Handler":                   false,
		"GH=ghp_a1B2c3D4e5F6g7H8i9J0k1L2m3N4":             true,
	} {
		name, value, _ := strings.Cut(entry, "=")
		Equal(t, entry, IsInBuildSetting(name, value), want)
	}
}
