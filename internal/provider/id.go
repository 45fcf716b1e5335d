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

// Validate returns an error unless id is a UUID in exactly the form that NewID returns.
func (id ID) Validate() error {
	parsed, err := uuid.Parse(string(id))
	if err != nil || parsed.String() != string(id) {
		return fmt.Errorf("%q is not a sandbox id", string(id))
	}
	return nil
}

// Short returns the first eight characters, which is how an ID is shown to users.
func (id ID) Short() string { return fmt.Sprintf("%.8s", string(id)) }
