package provider

import "errors"

var (
	// ErrNotFound means that no sandbox has the given id.
	ErrNotFound = errors.New("no such sandbox")
	// ErrFilesGone means that the volume for Spec.ReuseVolume certainly no longer exists,
	// as happens when a pod's grace period ends.
	ErrFilesGone = errors.New("the sandbox's files no longer exist")
	// ErrBindUnavailable means that the provider cannot bind-mount the host's files.
	ErrBindUnavailable = errors.New("the container engine cannot see the host's files")
)

// BindUnavailableHint is the hint to show with ErrBindUnavailable.
const BindUnavailableHint = "use --workspace auto or --workspace copy, without --mount; " +
	"or add the checkout and parallel-cc's state directory to the file sharing of the engine's virtual machine"

// SettingError reports that a provider refuses the value of one of the user's settings.
type SettingError struct {
	// Setting is the name of the setting's flag, without the dashes.
	Setting string
	Err     error
}

func (e *SettingError) Error() string { return "--" + e.Setting + ": " + e.Err.Error() }
func (e *SettingError) Unwrap() error { return e.Err }
