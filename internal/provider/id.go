package provider

import (
	"fmt"

	"github.com/google/uuid"
)

// ID names a sandbox and its session. It is a lower-case UUID, and so is safe
// in a file name, a label or a URL.
type ID string

// NewID returns a random ID.
func NewID() ID { return ID(uuid.NewString()) }

// Validate refuses anything that NewID could not have returned in that form.
func (id ID) Validate() error {
	if parsed, err := uuid.Parse(string(id)); err != nil || parsed.String() != string(id) {
		return fmt.Errorf("%q is not a sandbox id", string(id))
	}
	return nil
}

// Short is enough of a valid ID to type.
func (id ID) Short() string { return fmt.Sprintf("%.8s", string(id)) }
