// Package sandbox is the core API: it takes a sandbox through its life, from creation to teardown. It reads no signal,
// stream or environment variable of the process, so one process can hold any number of sandboxes.
//
// A Manager gives access to a sandbox in one of two roles:
//
//   - Owned is a sandbox that this process creates, with Manager.Begin, Start, Provision, Exec, Finish and Close.
//   - Attached is a sandbox that another process created. This one calls Manager.Open, Attach, Exec, Finish and Close.
//
// Both embed Sandbox, which runs commands. A Handle, from Manager.Open, also inspects, hibernates and kills a sandbox.
//
// Every sandbox ends in the one teardown of teardown.go. The teardown needs only what is stored in the session, so it
// works alike for the owner, for `sandbox kill`, and for the sweep that follows a `kill -9`.
package sandbox
