//go:build linux && (amd64 || arm64)

package rootfs

import (
	"encoding/base64"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/distribution/reference"

	"parallel-cc/internal/hostenv"
	"parallel-cc/internal/test/testrig"
)

func loginJSON(key, login string) string {
	return fmt.Sprintf(`{"auths":{%q:{"auth":%q}}}`, key, base64.StdEncoding.EncodeToString([]byte(login)))
}

// The test is not parallel, because a fork while the helper is being written would make that file busy.
func TestLoginsAreFound(t *testing.T) {
	const helper = `#!/bin/sh
read -r server
case $1:$server in
get:reg.test) echo "{\"Username\":\"$HELPER_USER\",\"Secret\":\"helper\"}" ;;
get:https://index.docker.io/v1/) echo '{"Username":"<token>","Secret":"identity"}' ;;
get:broken.test) echo hunter2; exit 1 ;;
*) echo credentials not found in native keychain; exit 1 ;;
esac`
	const docker, podman = ".docker/config.json", "run/containers/auth.json"
	type files = map[string]string
	for _, test := range []struct {
		image   string
		files   files
		env     string
		want    string
		warning string
	}{
		{image: "reg.test/app", want: ":"},
		{image: "reg.test/app", files: files{docker: "\ufeff" + loginJSON("https://reg.test/v1/", "a:b:c") + "\r\n"}, want: "a:b:c"},
		{image: "reg.test:5000/app", files: files{docker: loginJSON("reg.test", "a:b")}, want: ":"},
		{image: "reg.test/app", files: files{docker: loginJSON("reg.test", "a:b"), "x/config.json": loginJSON("reg.test", "c:d")}, env: "DOCKER_CONFIG=~/x", want: "c:d"},
		{image: "reg.test/app", files: files{docker: loginJSON("reg.test", "a:b"), "x": loginJSON("reg.test", "c:d")}, env: "REGISTRY_AUTH_FILE=~/x", want: "c:d"},
		{image: "reg.test/team/app", files: files{docker: loginJSON("other.test", "a:b"), podman: loginJSON("reg.test/team", "c:d")}, want: "c:d"},
		{image: "reg.test/teams/app", files: files{podman: loginJSON("reg.test/team", "c:d")}, want: ":"},
		{image: "app", files: files{".config/containers/auth.json": loginJSON("docker.io", "a:b")}, want: "a:b"},
		{image: "reg.test/app", files: files{docker: `{"credsStore":"absent","credHelpers":{"reg.test":"fake"}}`}, env: "HELPER_USER=u", want: "u:helper"},
		{image: "app", files: files{docker: `{"credsStore":"fake"}`}, want: ":identity"},
		{image: "other.test/app", files: files{docker: `{"credsStore":"fake"}`, podman: loginJSON("other.test", "a:b")}, want: "a:b"},
		{image: "broken.test/app", files: files{docker: `{"credsStore":"fake"}`}, want: ":", warning: "`docker-credential-fake get` failed"},
		{image: "reg.test/app", files: files{docker: `{"credsStore":"absent"}`}, want: ":", warning: "is not on PATH"},
		{image: "reg.test/app", files: files{docker: `{"auths":hunter2`}, want: ":", warning: "not valid JSON"},
	} {
		f := newFixture(t)
		home := testrig.TempDir(t)
		for name, content := range test.files {
			testrig.Write(t, home+"/"+name, content)
		}
		testrig.Must(t, os.WriteFile(home+"/docker-credential-fake", []byte(helper), 0o755))
		f.Env = hostenv.New(strings.Fields(strings.ReplaceAll("HOME=~ PATH=~ XDG_RUNTIME_DIR=~/run "+test.env, "~", home)))
		named, err := reference.ParseDockerRef(test.image)
		testrig.Must(t, err)
		login, err := f.findLogin(t.Context(), named).Authorization()
		testrig.Must(t, err)
		testrig.Equal(t, fmt.Sprint("the login of ", test), login.Username+":"+login.Password+login.IdentityToken, test.want)
		testrig.Contains(t, f.log.String(), test.warning)
		testrig.Equal(t, "there is a warning", f.log.String() != "", test.warning != "")
		testrig.Equal(t, "the log has the secret", strings.Contains(f.log.String(), "hunter2"), false)
	}
}
