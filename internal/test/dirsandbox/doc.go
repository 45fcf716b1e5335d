// Package dirsandbox gives unit tests the guest's file operations on a local directory. It lets them copy, collect and
// sync a workspace without starting a sandbox. It confines nothing, and works only on Linux.
package dirsandbox
