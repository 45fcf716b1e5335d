//go:build !prebuilt

package binary

// prebuilt returns nil, because a build without the prebuilt tag embeds no guests.
func prebuilt(string) []byte { return nil }
