package github

import (
	"net/url"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

func TestTheTokenGoesOnlyToItsOwnGitHub(t *testing.T) {
	t.Parallel()
	const enterprise = "https://hub.test/api/v3"
	for _, c := range []struct{ api, remote, want string }{
		{PublicAPI, "https://GitHub.com/team/app.git/", "team/app https://github.com/"},
		{PublicAPI, "http://github.com/team/app", "team/app "},
		{PublicAPI, "git@github.com:team/app.git", "team/app "},
		{PublicAPI, "ssh://git@ssh.github.com:443/team/app", "team/app "},
		{PublicAPI, "github.com-work:team/app", "team/app "},
		{PublicAPI, "https://github.com.evil.test/team/app", "refused"},
		{PublicAPI, "git@hub.test:team/app", "refused"},
		{PublicAPI, "/srv/team/app.git", "refused"},
		{PublicAPI, "https://github.com/app", "refused"},
		{enterprise, "https://hub.test/team/app", "team/app https://hub.test/"},
		{enterprise, "ssh://git@hub.test:2222/team/app", "team/app "},
		{enterprise, "work:team/app", "team/app "},
		{enterprise, "https://github.com/team/app", "refused"},
		{enterprise, "git@github.com:team/app", "refused"},
		{enterprise, "https://otherhub.test/team/app", "refused"},
		{enterprise, "/srv/team/app.git", "refused"},
		{"https://api.corp.ghe.test", "https://corp.ghe.test/team/app", "team/app https://corp.ghe.test/"},
		{"https://api.corp.ghe.test", "https://other.ghe.test/team/app", "refused"},
	} {
		api, err := url.Parse(c.api)
		Must(t, err)
		client := NewClient(api, "the-token", nil)
		got := "refused"
		if repository, err := client.Locate(c.remote); err == nil {
			site, _ := client.PushHeader(repository)
			got = repository.Owner + "/" + repository.Name + " " + site
		}
		Equal(t, c.remote, got, c.want)
	}
}
