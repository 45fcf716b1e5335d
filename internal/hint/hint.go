// Package hint attaches a remedy to an error. The two stay apart so that text
// and JSON output can each present them in their own way.
package hint

import "errors"

type hinted struct {
	error
	remedy string
}

func (h hinted) Unwrap() error { return h.error }

// With returns err carrying remedy, or nil if err is nil.
func With(err error, remedy string) error {
	if err == nil {
		return nil
	}
	return hinted{err, remedy}
}

// New returns an error that names a cause and carries its remedy.
func New(cause, remedy string) error {
	return hinted{errors.New(cause), remedy}
}

// Of returns the outermost remedy in err, or "".
func Of(err error) string {
	if h, ok := errors.AsType[hinted](err); ok {
		return h.remedy
	}
	return ""
}
