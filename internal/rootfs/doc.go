// Package rootfs stores container images as unpacked directory trees, so that a sandbox can run in an image without a
// container engine and without root. It takes an image from a running engine or from a registry, and trusts neither
// the image's layers nor its configuration.
//
// The store's directory is private to its owner, and holds:
//
//	unpacked/HEX/root        the tree of the image whose configuration has the digest sha256:HEX
//	unpacked/HEX/image.json  its record
//	unpacked/HEX/lock        locked, shared, by each process that has the image open
//	names/HASH.json          the image that a name last stood for
//	work/KEY, work/KEY.lock  an image that is being unpacked or deleted, and the lock of the process that does so
//
// An image enters and leaves unpacked/ by a rename, so whatever is there is complete.
package rootfs
