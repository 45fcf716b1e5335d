package inherit

import (
	"os"

	"parallel-cc/internal/tunnel"
)

// Windows has neither resource limits nor numbered descriptors.

func readLimits() []tunnel.ResourceLimit { return nil }

func inheritedDescriptors() []hostDescriptor { return nil }

func (hostDescriptor) open() *os.File { return nil }
