// Package session stores what parallel-cc knows about its runs, in the user's state directory.
//
// A session is the stored record of one run or one kept sandbox. The process that runs it, its owner, holds a file
// lock. The kernel releases that lock when the owner dies, but not when the owner is merely stopped, so the lock alone
// says whether a run is alive. No file stores a session's state, because `kill -9` would make it stale.
//
//   - StateDir is the directory itself.
//   - Index creates, claims, lists and looks up sessions.
//   - Dir gives any process access to the files of one session.
//   - Session is a session whose lock this process holds.
//   - History and Caches hold what outlasts a session.
package session
