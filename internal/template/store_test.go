package template

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

func TestValidNamesAreSafeAsFileNamesAndTags(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(3, 4))
	parts := []string{"a", "Z", "0", ".", "..", "/", `\`, "-", ":", " ", "\n", "é"}
	accepted := 0
	for range 3000 {
		name := ""
		for range 1 + random.IntN(5) {
			name += parts[random.IntN(len(parts))]
		}
		if CheckName(name) != nil {
			continue
		}
		accepted++
		Equal(t, name+": directory", filepath.Dir(Store{Dir: "store"}.pathOf(name)), "store")
		Equal(t, name+": colons in the image name", strings.Count(NewImageName(name), ":"), 1)
	}
	Equal(t, "some names were accepted", accepted > 10, true)
}

func TestDeleteRemovesOnlyUnsharedCapturedImages(t *testing.T) {
	t.Parallel()
	store := Store{Dir: t.TempDir()}
	captured := NewImageName("one")
	for name, image := range map[string]string{"one": captured, "twin": captured, "based": "node:lts"} {
		_, err := store.Add(t.Context(), Template{Name: name, Description: "d", Image: image})
		Must(t, err)
	}
	var removed []string
	for _, name := range []string{"based", "one", "twin"} {
		err := store.Delete(name, func(image string) error {
			removed = append(removed, name+" "+image)
			return nil
		})
		Must(t, err)
	}
	Equal(t, "removed images", fmt.Sprint(removed), "[twin "+captured+"]")
}
