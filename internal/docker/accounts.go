package docker

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"parallel-cc/internal/provider"
)

// The positions of fields in a row of /etc/passwd. A row of /etc/group has its name and id in the same positions.
const (
	nameField    = 0
	idField      = 2
	gidField     = 3
	commentField = 4
	shellField   = 6
)

// fallbackAccountName is the name of a new user or group when the preferred name cannot be used.
const fallbackAccountName = "sandbox"

// accounts holds the content of an image's /etc/passwd and /etc/group.
type accounts struct{ Passwd, Group accountFile }

// withUser returns the accounts with rows for id's user and group, and the name of that user, which is preferredName if
// possible. The user's home is always the sandbox's, because ssh and Java read it from /etc/passwd and not from HOME.
func (a accounts) withUser(id identity, preferredName string) (accounts, string) {
	uid := strconv.Itoa(id.uid)
	gid := strconv.Itoa(id.gid)
	name := a.Passwd.unusedName(preferredName, id.uid)
	user := []string{name, "x", uid, gid, "", provider.HomeDir, "/bin/sh"}
	_, existing, _ := a.Passwd.find(uid)
	if len(existing) == len(user) {
		user[commentField] = existing[commentField]
		user[shellField] = existing[shellField]
	}
	switch {
	case existing == nil:
		a.Passwd = a.Passwd.withRows(uid, user)
	case name == preferredName && id.uid != 0:
		// A lookup by id finds the first row. The second lets the image's scripts go on using the image's name.
		alias := append([]string{existing[nameField]}, user[nameField+1:]...)
		a.Passwd = a.Passwd.withRows(uid, user, alias)
	default:
		name = existing[nameField]
		user[nameField] = name
		a.Passwd = a.Passwd.withRows(uid, user)
	}
	return a.withGroup(hostGroup{id: id.gid, name: name}, ""), name
}

// withGroup returns the accounts with a row for a group, unless the image has one. member may be empty.
func (a accounts) withGroup(group hostGroup, member string) accounts {
	gid := strconv.Itoa(group.id)
	if _, existing, _ := a.Group.find(gid); existing == nil {
		a.Group = a.Group.withRows(gid, []string{a.Group.unusedName(group.name, group.id), "x", gid, member})
	}
	return a
}

func (a accounts) hasRoot() bool {
	_, row, _ := a.Passwd.find("0")
	return row != nil
}

// accountFile is the content of a file whose lines start with NAME:PASSWORD:ID.
type accountFile string

// rows splits the file into fields. It skips lines that are too short to have an id.
func (f accountFile) rows() [][]string {
	var rows [][]string
	for line := range strings.Lines(string(f)) {
		fields := strings.Split(strings.TrimRight(line, "\r\n"), ":")
		if len(fields) > idField {
			rows = append(rows, fields)
		}
	}
	return rows
}

// find looks up a name or a numeric id. A numeric id is valid even if it has no row, in which case row is nil.
func (f accountFile) find(key string) (id int, row []string, ok bool) {
	id, numeric := parseID(key)
	for _, row := range f.rows() {
		rowID, valid := parseID(row[idField])
		if !valid {
			continue
		}
		if (numeric && rowID == id) || (!numeric && row[nameField] == key) {
			return rowID, row, true
		}
	}
	return id, nil, numeric
}

// withRows returns the file with rows added, or put in place of the first row that has their id.
func (f accountFile) withRows(id string, added ...[]string) accountFile {
	rows := f.rows()
	index := slices.IndexFunc(rows, func(row []string) bool { return row[idField] == id })
	if index >= 0 {
		rows = slices.Replace(rows, index, index+1, added...)
	} else {
		rows = append(rows, added...)
	}
	var text strings.Builder
	for _, fields := range rows {
		text.WriteString(strings.Join(fields, ":") + "\n")
	}
	return accountFile(text.String())
}

// unusedName returns a name for a new row. That is preferred, unless it is malformed, numeric or already in the file.
func (f accountFile) unusedName(preferred string, id int) string {
	if id == 0 {
		preferred = "root"
	}
	for _, name := range []string{preferred, fallbackAccountName} {
		_, _, taken := f.find(name)
		if !taken && isAccountName(name) {
			return name
		}
	}
	return fallbackAccountName + strconv.Itoa(id)
}

func isAccountName(name string) bool {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"
	return name != "" && name[0] != '-' && strings.Trim(name, allowed) == ""
}

// parseID parses a uid or a gid, and reports whether it is valid.
func parseID(text string) (int, bool) {
	id, err := strconv.ParseUint(text, 10, 32)
	return int(id), err == nil && id <= math.MaxInt32
}
