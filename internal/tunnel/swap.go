package tunnel

import "io/fs"

// Swap changes files that commands may be using. The guest reads the steps from the call's
// pipe, one frame each. If any path differs from what its step expects, the guest changes
// nothing and fails with Changed. Otherwise it applies the steps in order.
type Swap struct {
	Dir Raw `json:"dir"`
	// Staging is a directory with the new files, under the same names as in Dir. The guest deletes it.
	Staging Raw `json:"staging"`
	// Steps is the number of steps on the pipe.
	Steps int `json:"steps"`
}

// Step is what a Swap does to one path.
type Step struct {
	Path   Raw    `json:"path"`
	Action Action `json:"action"`
	// Stamp is the stamp that the path must have beforehand. If it is empty, the path must not exist.
	Stamp string `json:"stamp,omitempty"`
	// Mode is the mode that MakeDir gives the directory.
	Mode fs.FileMode `json:"mode,omitempty"`
	// Modified, unless zero, is the modification time in Unix nanoseconds that Check gives the path.
	Modified int64 `json:"modified,omitempty"`
}

// AnyStamp is the Step.Stamp that accepts a path in any state.
const AnyStamp = "*"

// Action says what a Step does.
type Action string

// These are the actions.
const (
	// Lock creates a lock file, which must not exist yet, for the duration of the swap.
	Lock Action = "lock"
	// Check leaves the content of the path as it is.
	Check Action = "check"
	// Put moves the staged file to the path.
	Put Action = "put"
	// MakeDir creates a directory, or changes the mode of an existing one.
	MakeDir Action = "mkdir"
	// Delete removes a file or an empty directory. It leaves a directory that is not empty.
	Delete Action = "delete"
)
