package config

import "fmt"

// Layer is a kind of source for settings.
type Layer string

// The layers, from the lowest precedence to the highest.
const (
	Default     Layer = "default"
	UserFile    Layer = "user"
	ProjectFile Layer = "project"
	Environment Layer = "env"
	Flag        Layer = "flag"
)

// Origin says where a value was written.
type Origin struct {
	Layer Layer `json:"layer"`
	// Name is the path of the file, or the name of the variable or flag. It is empty for a default.
	Name string `json:"name,omitempty"`
}

func (o Origin) String() string {
	if o.Name == "" {
		return string(o.Layer)
	}
	return o.Name
}

func (o Origin) isFile() bool { return o.Layer == UserFile || o.Layer == ProjectFile }

// annotate prefixes err with the place where the value of key was written.
func (o Origin) annotate(key string, err error) error {
	if o.isFile() {
		return fmt.Errorf("%s: %s: %w", o, key, err)
	}
	return fmt.Errorf("%s: %w", o, err)
}

// Value is the unparsed text of a setting, or of one item of a list.
type Value struct {
	Text   string
	Origin Origin
}
