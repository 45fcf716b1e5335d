// Package accounts adds a sandbox's user to an image's /etc/passwd and /etc/group.
package accounts

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"parallel-cc/internal/provider"
)

// The positions of fields in a row of /etc/passwd. A row of /etc/group has its name and id in the same positions.
const (
	NameField    = 0
	idField      = 2
	GIDField     = 3
	commentField = 4
	shellField   = 6
)

// fallbackName is the name of a new user or group when the preferred name cannot be used.
const fallbackName = "sandbox"

// Files holds the content of an image's /etc/passwd and /etc/group.
type Files struct{ Passwd, Group File }

// WithUser returns the accounts with rows for a user and a group, and the name of that user, which is preferredName if
// possible. The user's home is always the sandbox's, because ssh and Java read it from /etc/passwd and not from HOME.
func (a Files) WithUser(userID, groupID int, preferredName string) (Files, string) {
	uid := strconv.Itoa(userID)
	gid := strconv.Itoa(groupID)
	name := a.Passwd.unusedName(preferredName, userID)
	user := []string{name, "x", uid, gid, "", provider.HomeDir, "/bin/sh"}
	_, existing, _ := a.Passwd.Find(uid)
	if len(existing) == len(user) {
		user[commentField] = existing[commentField]
		user[shellField] = existing[shellField]
	}
	switch {
	case existing == nil:
		a.Passwd = a.Passwd.withRows(uid, user)
	case name == preferredName && userID != 0:
		// A lookup by id finds the first row. The second lets the image's scripts go on using the image's name.
		alias := append([]string{existing[NameField]}, user[NameField+1:]...)
		a.Passwd = a.Passwd.withRows(uid, user, alias)
	default:
		name = existing[NameField]
		user[NameField] = name
		a.Passwd = a.Passwd.withRows(uid, user)
	}
	return a.WithGroup(groupID, name, ""), name
}

// WithGroup returns the accounts with a row for a group, unless the image has one. member may be empty.
func (a Files) WithGroup(id int, name, member string) Files {
	gid := strconv.Itoa(id)
	if _, existing, _ := a.Group.Find(gid); existing == nil {
		a.Group = a.Group.withRows(gid, []string{a.Group.unusedName(name, id), "x", gid, member})
	}
	return a
}

// HasRoot reports whether there is a user with the id 0.
func (a Files) HasRoot() bool {
	_, row, _ := a.Passwd.Find("0")
	return row != nil
}

// File is the content of a file whose lines start with NAME:PASSWORD:ID.
type File string

// rows splits the file into fields. It skips lines that are too short to have an id.
func (f File) rows() [][]string {
	var rows [][]string
	for line := range strings.Lines(string(f)) {
		fields := strings.Split(strings.TrimRight(line, "\r\n"), ":")
		if len(fields) > idField {
			rows = append(rows, fields)
		}
	}
	return rows
}

// Find looks up a name or a numeric id. A numeric id is valid even if it has no row, in which case row is nil.
func (f File) Find(key string) (id int, row []string, ok bool) {
	id, numeric := ParseID(key)
	for _, row := range f.rows() {
		rowID, valid := ParseID(row[idField])
		if !valid {
			continue
		}
		if (numeric && rowID == id) || (!numeric && row[NameField] == key) {
			return rowID, row, true
		}
	}
	return id, nil, numeric
}

// withRows returns the file with rows added, or put in place of the first row that has their id.
func (f File) withRows(id string, added ...[]string) File {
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
	return File(text.String())
}

// unusedName returns a name for a new row. That is preferred, unless it is malformed, numeric or already in the file.
func (f File) unusedName(preferred string, id int) string {
	if id == 0 {
		preferred = "root"
	}
	for _, name := range []string{preferred, fallbackName} {
		_, _, taken := f.Find(name)
		if !taken && isAccountName(name) {
			return name
		}
	}
	return fallbackName + strconv.Itoa(id)
}

func isAccountName(name string) bool {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"
	return name != "" && name[0] != '-' && strings.Trim(name, allowed) == ""
}

// ParseID parses a uid or a gid, and reports whether it is valid.
func ParseID(text string) (int, bool) {
	id, err := strconv.ParseUint(text, 10, 32)
	return int(id), err == nil && id <= math.MaxInt32
}
