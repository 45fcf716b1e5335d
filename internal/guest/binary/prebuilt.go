//go:build prebuilt

package binary

import "embed"

//go:embed prebuilt/amd64 prebuilt/arm64
var guests embed.FS

// prebuilt returns the embedded guest for arch, or nil if there is none.
func prebuilt(arch string) []byte {
	program, _ := guests.ReadFile("prebuilt/" + arch)
	return program
}
