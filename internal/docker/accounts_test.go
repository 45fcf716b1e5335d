package docker

import (
	"testing"

	"parallel-cc/internal/accounts"
	"parallel-cc/internal/test/testrig"
)

func imageAccounts() accounts.Files {
	return accounts.Files{
		Passwd: "root:x:0:0::/root:/bin/sh\nnode:x:1000:50:Node:/home/node:/bin/bash",
		Group:  "root:x:0:\nstaff:x:50:",
	}
}

func TestUserIsLookedUpInTheImage(t *testing.T) {
	t.Parallel()
	host := identity{uid: 501, gid: 20, isHost: true}
	for user, want := range map[string]string{
		"":        "501:20",
		"501":     "501:20",
		"node":    "1000:50",
		"1000":    "1000:50",
		"7":       "7:7",
		"7:staff": "7:50",
		"root:9":  "0:9",
	} {
		id, err := resolveUser(user, host, imageAccounts())
		testrig.Must(t, err)
		testrig.Equal(t, user, id.String(), want)
	}
}

func TestNewAccountGetsAValidUnusedName(t *testing.T) {
	t.Parallel()
	image := imageAccounts()
	for preferred, want := range map[string]string{
		"dev":         "dev",
		"node":        "sandbox",
		"x:0:0\nevil": "sandbox",
		`CORP\dev`:    "sandbox",
		"":            "sandbox",
		"42":          "sandbox",
	} {
		got, _ := image.WithUser(501, 20, preferred)
		testrig.Equal(t, "passwd", got.Passwd, image.Passwd+accounts.File("\n"+want+":x:501:20::/home/sandbox:/bin/sh\n"))
		testrig.Equal(t, "group", got.Group, image.Group+accounts.File("\n"+want+":x:20:\n"))
	}
}
