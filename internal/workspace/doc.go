// Package workspace decides what a sandbox sees of the user's checkout, and returns the sandbox's changes to the host.
//
// A workspace is either bind-mounted or copied. Either way, each repository gets a private git directory. Creating a
// workspace takes three steps, and each step only reads the result of the step before:
//
//   - [Inspect] reads the checkout, and returns an [Inspection].
//   - [Inspection.Plan] decides on hidden files and mounts, and returns a [Plan].
//   - A [Provisioner] prepares the bind mount or uploads the copy, and produces the [Record].
//
// The Record is stored as workspace.json, so that any process can load it and continue. Everything after provisioning
// works on a Record:
//
//   - [Guard] and [FindPrivateFiles] make the checks around each command.
//   - [Collect] downloads the changes of a copy.
//   - [Pending] reviews, applies, keeps or discards the changes, and owns the pins.
//   - [Syncer] keeps a kept sandbox and the host in step.
//   - [Exporter] and [Snapshot.Export] write changes to a directory other than the checkout.
//
// The host's git runs hooks and obeys configuration from several paths in the checkout. These are the protected
// files, which package protect describes.
package workspace
