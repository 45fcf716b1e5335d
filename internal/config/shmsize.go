package config

import "github.com/docker/go-units"

// minShmSize keeps a bare number, which is a count of bytes, from being mistaken for one of megabytes.
const minShmSize = 1 << 20

// parseShmSize parses the size of /dev/shm into bytes. It accepts the units that ParseSize does.
func parseShmSize(text string) (int64, error) {
	size, err := units.RAMInBytes(text)
	if err != nil {
		size, err = units.RAMInBytes(text + "B")
	}
	if err != nil || size < minShmSize || size > maxMemory {
		return 0, Invalid(text, "a size of 1m or more", "write it as 256m or 2g")
	}
	return size, nil
}
