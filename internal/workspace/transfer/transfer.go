// Package transfer uploads a checkout into a sandbox that has a copied workspace, and applies the sandbox's changes to
// the host.
//
// The steps are:
//
//  1. Send uploads the files, and returns a Manifest of what the sandbox was given.
//  2. Receive compares the sandbox's files with the Manifest, and downloads the Changes.
//  3. Changes.Plan compares the Changes with the host's files, and finds any conflicts.
//  4. Plan.Apply writes the Changes to the host.
//  5. For a kept sandbox, an Update then uploads what has changed on the host.
//
// Everything that comes from a sandbox is untrusted. It is first stored as a list of checked names and one flat data
// file that holds all the content. So no path of the sandbox's choosing is touched before Plan.Apply, which follows no
// symbolic link and enters no .git directory.
package transfer

import (
	"context"
	"fmt"
	"io"

	"parallel-cc/internal/tunnel"
)

// Limits on the number of files in a workspace, and on the bytes that are downloaded from it.
const (
	MaxEntries = 2_000_000
	MaxBytes   = 32 << 30
)

// Box is the file access to a sandbox that this package needs.
type Box interface {
	// Upload unpacks a tar archive in dir.
	Upload(ctx context.Context, dir string, archive io.Reader) error
	// List writes a framed tunnel.Entry for each file below dir, except for the paths in skip.
	List(ctx context.Context, dir string, skip []string, listing io.Writer) error
	// Fetch writes the named files of dir as a tar archive.
	Fetch(ctx context.Context, dir string, names []string, archive io.Writer) error
	// Remove deletes the named files of dir.
	Remove(ctx context.Context, dir string, names []string) error
	// Swap checks the stamps in steps, and then carries the steps out in dir with the new files in staging.
	Swap(ctx context.Context, dir, staging string, steps []tunnel.Step) error
}

func tooLargeError() error {
	return fmt.Errorf("the changes are over the limit of %d GiB", MaxBytes>>30)
}

func unusableNameError(name string) error {
	return fmt.Errorf("the sandbox has a file whose name cannot be used on the host: %.200q", name)
}

func unexpectedEntryError(name string) error {
	return fmt.Errorf("the sandbox sent %.200q, which was not requested", name)
}
