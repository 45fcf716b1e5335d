package secret

import (
	"strings"
	"testing"

	. "parallel-cc/internal/testrig"
)

func TestTexts(t *testing.T) {
	for entry, want := range map[string]string{
		"NODE_ENV=production": "", "PATH=/usr/local/bin:/usr/bin:/bin": "", "NODE_OPTIONS=--max-old-space-size=4096": "", "TARGET=x86_64-unknown-linux-gnu": "",
		"GIT_AUTHOR_NAME=Robert": "", "PWD=somewhere": "", "KEY_FILE=/run/key": "", "SITE=https://example.test/0123456789abcdef0123": "", "TOKEN=": "",
		"API_KEY=1": "API_KEY=1", "POSTGRES_PASSWORD=postgres": "POSTGRES_PASSWORD=postgres", "DB_PASS=s3cr3t": "s3cr3t", "MYSQL_PWD=hunter3": "hunter3",
		"apikey=Abcdef": "Abcdef", "X=abc/defghijklmnop0123": "abc/defghijklmnop0123", "DB=postgres://me:pw@db.test/x": "postgres://me:pw@db.test/x",
	} {
		Equal(t, entry, strings.Join(Texts([]string{entry}), " "), want)
	}
}
