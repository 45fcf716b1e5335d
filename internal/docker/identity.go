package docker

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
)

// identity is who the sandbox runs as.
type identity struct {
	uid, gid int
	// isHost means that its files belong to the host's user.
	isHost bool
	userns string
}

func (i identity) String() string { return fmt.Sprintf("%d:%d", i.uid, i.gid) }

// hostIdentity is the user inside who is the host's user outside.
func (t traits) hostIdentity(m Machine) identity {
	id := identity{uid: m.UID, gid: m.GID, isHost: true}
	switch {
	case t.rootless && t.podman && m.UID != 0:
		id.userns = "keep-id"
	case t.rootless:
		id.uid, id.gid = 0, 0
	case t.remapped:
		id.userns = "host" // in the remapped range, nobody is
	}
	return id
}

// resolveUser looks up NAME|UID[:GROUP|GID] in the image. Empty is the host's user.
func resolveUser(user string, host identity, image accounts) (identity, error) {
	if user == "" {
		return host, nil
	}
	name, group, hasGroup := strings.Cut(user, ":")
	id := identity{userns: host.userns}
	uid, entry, ok := image.Passwd.find(name)
	if !ok {
		return id, hint.New(fmt.Sprintf("the image has no user %q", name), "give a numeric UID[:GID], or a name from the image's /etc/passwd")
	}
	id.uid, id.gid, id.isHost = uid, uid, uid == host.uid
	switch {
	case hasGroup:
		if id.gid, _, ok = image.Group.find(group); !ok {
			return id, hint.New(fmt.Sprintf("the image has no group %q", group), "give a numeric GID, or a name from the image's /etc/group")
		}
	case len(entry) > 3:
		id.gid, _ = parseID(entry[3])
	case id.isHost:
		id.gid = host.gid
	}
	return id, nil
}

func parseID(text string) (int, bool) {
	id, err := strconv.ParseUint(text, 10, 32)
	return int(id), err == nil && id <= math.MaxInt32
}

// accounts holds an image's /etc/passwd and /etc/group.
type accounts struct{ Passwd, Group table }

// table is a file whose lines start NAME:PASSWORD:ID.
type table string

func (t table) rows() [][]string {
	var rows [][]string
	for line := range strings.Lines(string(t)) {
		if fields := strings.Split(strings.TrimRight(line, "\r\n"), ":"); len(fields) >= 3 {
			rows = append(rows, fields)
		}
	}
	return rows
}

// find looks up a name or a number. A number needs no row.
func (t table) find(key string) (id int, row []string, ok bool) {
	id, numeric := parseID(key)
	for _, row := range t.rows() {
		if rowID, valid := parseID(row[2]); valid && ((numeric && rowID == id) || (!numeric && row[0] == key)) {
			return rowID, row, true
		}
	}
	return id, nil, numeric
}

// with returns the table with row in place of the one for its id, or added.
func (t table) with(row []string) table {
	rows := t.rows()
	if i := slices.IndexFunc(rows, func(r []string) bool { return r[2] == row[2] }); i >= 0 {
		rows[i] = row
	} else {
		rows = append(rows, row)
	}
	var text strings.Builder
	for _, r := range rows {
		text.WriteString(strings.Join(r, ":") + "\n")
	}
	return table(text.String())
}

// freeName returns wanted if it is fit for the table and unused, or else ours.
func (t table) freeName(wanted string, id int) string {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"
	if id == 0 {
		wanted = "root"
	}
	for _, name := range []string{wanted, "sandbox"} {
		if _, _, taken := t.find(name); !taken && name != "" && name[0] != '-' && strings.Trim(name, allowed) == "" {
			return name
		}
	}
	return "sandbox" + strconv.Itoa(id)
}

// including returns the accounts with entries for id, and id's name. Its home
// is the sandbox's, since ssh and Java ask this file and not HOME.
func (a accounts) including(id identity, hostName string) (accounts, string) {
	uid, gid := strconv.Itoa(id.uid), strconv.Itoa(id.gid)
	user := []string{a.Passwd.freeName(hostName, id.uid), "x", uid, gid, "", provider.HomeDir, "/bin/sh"}
	if _, row, _ := a.Passwd.find(uid); row != nil {
		user[0] = row[0]
		if len(row) == len(user) {
			user[4], user[6] = row[4], row[6]
		}
	}
	a.Passwd = a.Passwd.with(user)
	if _, row, _ := a.Group.find(gid); row == nil {
		a.Group = a.Group.with([]string{a.Group.freeName(user[0], id.gid), "x", gid, ""})
	}
	return a, user[0]
}
