package provider

// These are earlier names that other packages still use. Delete this file once none does.

// Archivist is the earlier name of ImageStore.
type Archivist = ImageStore

// ErrCannotSee is the earlier name of ErrBindUnavailable.
var ErrCannotSee = ErrBindUnavailable

const (
	// CannotSeeRemedy is the earlier name of BindUnavailableHint.
	CannotSeeRemedy = BindUnavailableHint
	// OwnFiles is the earlier name of RuntimeDir.
	OwnFiles = RuntimeDir
)
