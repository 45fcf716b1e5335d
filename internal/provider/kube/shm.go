package kube

import (
	"cmp"

	"parallel-cc/internal/provider"
)

// sharedMemoryVolume returns the volume that replaces the runtime's /dev/shm of 64 MB.
//
// By default it has half the memory limit. Its files outlive a container that runs out of memory, and must leave the
// restarted container enough to hand over the user's changes.
func sharedMemoryVolume(spec provider.Spec) (volume, volumeMount) {
	const name = "shm"
	memory := &emptyDir{Medium: "Memory"}
	if size := cmp.Or(spec.ShmSize, spec.Limits.Memory.Value/2); size > 0 {
		memory.SizeLimit = byteQuantity(size)
	}
	return volume{Name: name, EmptyDir: memory}, volumeMount{Name: name, MountPath: "/dev/shm"}
}

// emptyDir is the source of a volume that starts empty.
type emptyDir struct {
	Medium    string `json:"medium,omitempty"`
	SizeLimit string `json:"sizeLimit,omitempty"`
}
