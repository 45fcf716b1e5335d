package tunnel

import "math"

const (
	// CPUsVariable holds a sandbox's CPU limit, rounded up. The host sets it in Exec.DefaultEnv. The guest corrects it
	// if the limit has changed since then, and derives the variables of particular tools from it.
	CPUsVariable = "PARALLEL_CC_CPUS"
	// ZoneDir is where the guest stores the time zones that the image lacks, if the provider has made it writable.
	// Go, musl and Python look there by themselves, and no package manager writes there.
	ZoneDir = "/etc/zoneinfo"
)

// Inherited is what a command takes over from the process that started it on the host. An old guest ignores it.
type Inherited struct {
	// Replaceable names the variables of Exec.Env that were passed without the user asking for it. If one of them
	// names a locale or a terminal that the image has no data for, the guest substitutes another.
	Replaceable []string  `json:"replaceable,omitempty"`
	TimeZone    *TimeZone `json:"timeZone,omitempty"`
	// Limits are lowered to the sandbox's own hard limits.
	Limits []ResourceLimit `json:"limits,omitempty"`
}

// FallbackZoneFile is the name of the zone's file in TimeZone.FallbackDir.
const FallbackZoneFile = "localtime"

// TimeZone describes the time zone of a command.
type TimeZone struct {
	// Name is a name such as Europe/Berlin. Without Data, it is any other value for TZ. It may be empty with Data.
	Name string `json:"name,omitempty"`
	// Data is the zone's file, in the TZif format.
	Data []byte `json:"data,omitempty"`
	// KeepVariable means that the user has set TZ, so the guest may only supply the data.
	KeepVariable bool `json:"keepVariable,omitempty"`
	// FallbackDir takes the data if ZoneDir cannot. If it is empty, the guest writes no file anywhere.
	FallbackDir Raw `json:"fallbackDir,omitempty"`
}

// ResourceLimit is one of the limits that a shell's ulimit sets.
type ResourceLimit struct {
	Resource Resource `json:"resource"`
	Soft     uint64   `json:"soft"`
	Hard     uint64   `json:"hard"`
}

// Unlimited is the value of a ResourceLimit that sets no limit.
const Unlimited uint64 = math.MaxUint64

// Resource is the number of a resource limit on Linux for amd64 and arm64, whatever system the host runs.
type Resource int

// These are the resources that have a limit.
const (
	ResourceCPUTime Resource = iota
	ResourceFileSize
	ResourceData
	ResourceStack
	ResourceCoreSize
	ResourceResidentSet
	ResourceProcesses
	ResourceOpenFiles
	ResourceLockedMemory
	ResourceAddressSpace
	ResourceFileLocks
	ResourcePendingSignals
	ResourceMessageQueues
	ResourceNice
	ResourceRealTimePriority
	ResourceRealTimeCPUTime
)
