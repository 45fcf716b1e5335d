//go:build unix

package sshalias

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"parallel-cc/internal/test/testrig"
)

// destination returns the host, the port and the user that ssh takes from a config file. It connects to nothing.
func destination(t *testing.T, file, host string) string {
	t.Helper()
	output := testrig.Output(t, exec.Command("ssh", "-G", "-T", "-F", file, host))
	return strings.Join(regexp.MustCompile(`(?m)^(hostname|port|user) .*`).FindAllString(output, -1), ", ")
}

func TestAliasesLeadWhereTheyDoOnTheHost(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	testrig.Write(t, home+"/.ssh/conf.d/a", "Host included\r\n  HostName inc.test\r\n")
	testrig.Write(t, home+"/.ssh/config", "Include "+home+`/.ssh/conf.d/*
# A comment
Host work other
	hostname=real.test # the server
	Port = 2222
	User "git"
	IdentityFile ~/.ssh/HIDDEN
Host *.short !not.short
	HostName %h.test
Match host real.test
	Port 1
Match originalhost matched,x
	HostName matched.test
Host *
	User everyone
`)
	hosts := []string{"work", "other", "a.short", "not.short", "matched", "included", "plain.test"}
	config := Config(home, hosts)
	testrig.Write(t, home+"/generated", config)
	for _, host := range hosts {
		testrig.Equal(t, host, destination(t, home+"/generated", host), destination(t, home+"/.ssh/config", host))
	}
	testrig.Equal(t, "names the key", strings.Contains(config, "HIDDEN"), false)
}

func TestAFileThatIncludesItselfEnds(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	testrig.Write(t, home+"/.ssh/config", "Include config ~/.ssh/config\nHost a\nPort 1\n")
	testrig.Equal(t, "config", Config(home, []string{"a", "b"}), "Host a\n\tPort 1\n")
}
