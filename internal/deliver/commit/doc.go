// Package commit puts a run's changes on a branch, and keeps the user's own uncommitted changes and secrets off it.
//
// Enter switches to the branch before the command runs, and records the user's uncommitted changes as a baseline.
// Afterwards, Commit or Close compares the checkout and the command's own commits with that baseline, and leaves out
// whatever may not go on the branch.
//
// Every git command runs inside the sandbox, and the commits are synced to the host like any others. Staging on the
// host would run the user's filters on input that the sandbox controls, and could read hidden files.
package commit
