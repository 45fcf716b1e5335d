// Package hint attaches a hint, which tells the user what to do next, to an error. The hint is not part of the error's
// message, so that text and JSON output can each present it in their own way.
package hint

import "errors"

type hintedError struct {
	err  error
	hint string
}

func (e hintedError) Error() string { return e.err.Error() }

func (e hintedError) Unwrap() error { return e.err }

// With wraps err in an error that carries the hint. It returns nil if err is nil.
func With(err error, hint string) error {
	if err == nil {
		return nil
	}
	return hintedError{err: err, hint: hint}
}

// New returns an error with the given message and hint.
func New(message, hint string) error {
	return With(errors.New(message), hint)
}

// Of returns the outermost hint in err's chain, or "" if there is no hint.
func Of(err error) string {
	if hinted, ok := errors.AsType[hintedError](err); ok {
		return hinted.hint
	}
	return ""
}
