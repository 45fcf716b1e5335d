//go:build !prebuilt

package binary

func prebuilt(string) []byte { return nil }
