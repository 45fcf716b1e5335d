package session

import (
	"fmt"
	"regexp"
	"strings"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
)

// CheckName refuses a sandbox name that a shell would split, that could not precede the colon of ID:PATH, or that
// looks like an id.
func CheckName(name string) error {
	isWord := regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]{0,62}$`).MatchString(name)
	isID := provider.ID(strings.ToLower(name)).Validate() == nil
	if isWord && !isID {
		return nil
	}
	return hint.New(fmt.Sprintf("--name: %.100q is not a valid sandbox name", name),
		"use up to 63 letters, digits, underscores, dots and hyphens, starting with a letter or digit; "+
			"the name must not look like a full ID")
}

// checkNameIsFree fails if a run that is alive, or a kept sandbox, has the name.
func (x Index) checkNameIsFree(name string) error {
	records, err := x.Records()
	if err != nil {
		return err
	}
	for _, record := range records {
		if strings.EqualFold(record.Name, name) && x.isInUse(record.ID) {
			return hint.New(fmt.Sprintf("the name %s is already in use by sandbox %s", name, record.ID.Short()),
				"choose another name, or remove that sandbox with `parallel-cc sandbox kill "+record.Name+"`")
		}
	}
	return nil
}

func (x Index) isInUse(id provider.ID) bool {
	dir := x.state.Session(id)
	return dir.Alive() || dir.IsKept()
}
