package docker

import (
	"fmt"
	"testing"

	"parallel-cc/internal/accounts"
	"parallel-cc/internal/test/testrig"
)

func TestGroupsThatAdministerTheHostStayOutside(t *testing.T) {
	t.Parallel()
	m := Machine{Root: t.TempDir(), GID: 1000}
	testrig.Write(t, m.Root+"/etc/group", "adm:x:4:\nsudo:x:27:\nwww-data:x:33:\ndocker:x:998:\nengine:x:997:\n")
	groups := unprivilegedGroups(m, []int{5000, 0, 4, 27, 33, 33, 997, 998, 1000, overflowID}, []int{997})
	testrig.Equal(t, "the groups", fmt.Sprint(groups), "[{33 www-data} {5000 }]")
}

func TestTheHostsUserNameComesBeforeTheImages(t *testing.T) {
	t.Parallel()
	image := accounts.Files{Passwd: "node:x:1000:1000::/home/node:/bin/bash\n", Group: "node:x:1000:\n"}
	const rest = ":x:1000:1000::/home/sandbox:/bin/bash\n"
	for preferred, want := range map[string]accounts.File{
		"dev":      "dev" + rest + "node" + rest,
		"node":     "node" + rest,
		`CORP\dev`: "node" + rest,
		"":         "node" + rest,
	} {
		got, _ := image.WithUser(1000, 1000, preferred)
		testrig.Equal(t, "passwd for "+preferred, got.Passwd, want)
	}
}
