// Package gitsync gives a sandbox a private git directory, and imports the work that was done in it.
//
// A sandbox never gets the host's git directory, because git runs the hooks and obeys the configuration that it finds
// there. It gets a private directory that borrows the host's objects. A second copy of the same state, the baseline,
// stays on the host. An import is a three-way merge: it applies the difference between the baseline and the private
// directory to the host's repository as it is by then. Work that conflicts with the host's, or that needs the user's
// review, becomes a pending ref below refs/parallel-cc/.
//
// Once a command has run, the private directory is untrusted, and only the parsers of package gitdir read it. Git runs
// in two other places: in the host's repository, and in a neutral repository, which this package creates without
// filters, hooks or remotes. Syncing uses the host's repository only for commands that do not look at the work tree.
//
// Repo holds the state that lasts between operations. Each job that stands alone has a small type, such as Private,
// Origin or Pins. Such a type holds only the Repo, and a method of Repo returns it.
//
// To follow a run, read open.go, private.go and import.go, in that order. A kept sandbox also receives the host's
// changes, which refresh.go describes.
package gitsync
