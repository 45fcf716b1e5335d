package run

import (
	"fmt"
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"parallel-cc/internal/hostenv"
	"parallel-cc/internal/pkgconfig"
	. "parallel-cc/internal/test/testrig"
)

func TestAProjectChoosesOnlyAmongTheUsersRegistries(t *testing.T) {
	t.Parallel()
	const user = "@mine:registry=https://mine.test/\n//mine.test/:_authToken=one\n//team.test/npm/:_authToken=two\n"
	named := &url.URL{Scheme: "https", Host: "named.test", Path: "/npm"}
	for _, test := range []struct {
		named               *url.URL
		user, project, want string
	}{
		{nil, "", "", ""},
		{nil, user, "", "https://registry.npmjs.org  [], https://mine.test one [@mine]"},
		{nil, user, "@mine:registry=https://team.test/npm/", "https://registry.npmjs.org  [], https://team.test/npm two [@mine]"},
		{nil, user, "@mine:registry=https://mine.test/-/npm/v1", ""},
		{nil, user, "registry=https://team.test/npm", "https://team.test/npm two [], https://mine.test one [@mine]"},
		{nil, user, "registry=https://unknown.test", ""},
		{named, "", "@a:registry=https://named.test/npm/\n@b:registry=https://other.test", "https://named.test/npm  [@a]"},
	} {
		home := t.TempDir()
		checkout := t.TempDir()
		Write(t, filepath.Join(home, ".npmrc"), test.user)
		Write(t, filepath.Join(checkout, ".npmrc"), test.project)
		resolver := npmResolver{
			log:     &Buffer{},
			user:    pkgconfig.ReadUserNPMRC(hostenv.New([]string{hostenv.HomeVariable() + "=" + home}), checkout),
			project: pkgconfig.ReadProjectNPMRC(checkout),
		}
		registries, err := resolver.resolve(test.named, "")
		Must(t, err)
		var got []string
		for _, registry := range registries {
			got = append(got, fmt.Sprintf("%s %s %v", registry.URL, registry.Login.Secret, registry.Scopes))
		}
		Equal(t, test.project, strings.Join(got, ", "), test.want)
	}
}
