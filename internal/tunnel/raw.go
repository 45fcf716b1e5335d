package tunnel

import "encoding/base64"

// Raw is a string of arbitrary bytes, which is sent as base64. Arguments, variables
// and paths need not be UTF-8, and a plain JSON string would corrupt them.
type Raw string

// MarshalText implements encoding.TextMarshaler.
func (r Raw) MarshalText() ([]byte, error) {
	return base64.StdEncoding.AppendEncode(nil, []byte(r)), nil
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (r *Raw) UnmarshalText(text []byte) error {
	decoded, err := base64.StdEncoding.AppendDecode(nil, text)
	*r = Raw(decoded)
	return err
}

// Convert turns a list of strings into a list of Raw, or the reverse.
func Convert[To, From ~string](list []From) []To {
	converted := make([]To, len(list))
	for i, s := range list {
		converted[i] = To(s)
	}
	return converted
}
