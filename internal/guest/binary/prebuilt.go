//go:build prebuilt

package binary

import "embed"

//go:embed prebuilt/amd64 prebuilt/arm64
var guests embed.FS

func prebuilt(arch string) []byte {
	program, _ := guests.ReadFile("prebuilt/" + arch)
	return program
}
