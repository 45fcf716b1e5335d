//go:build linux && (amd64 || arm64)

package rootfs

import "hash/maphash"

// pathSet is a set of paths that keeps only a hash of each, so that its size does not depend on their lengths.
// The seed is random, so a layer cannot be made to collide.
type pathSet struct {
	seed   maphash.Seed
	hashes map[uint64]struct{}
}

func newPathSet() pathSet { return pathSet{seed: maphash.MakeSeed(), hashes: map[uint64]struct{}{}} }

func (s pathSet) add(path string) { s.hashes[maphash.String(s.seed, path)] = struct{}{} }

func (s pathSet) has(path string) bool {
	_, ok := s.hashes[maphash.String(s.seed, path)]
	return ok
}
