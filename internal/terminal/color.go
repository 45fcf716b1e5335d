package terminal

import (
	"os"
	"strings"

	"github.com/fatih/color"
)

// Palette colours text for one stream. The zero Palette leaves text plain.
type Palette struct{ enabled bool }

// PaletteFor returns a palette that colours text only if file is a capable terminal and NO_COLOR is not set.
func PaletteFor(file *os.File) Palette {
	return Palette{enabled: supportsEscapes(file) && os.Getenv("NO_COLOR") == ""}
}

// Paint returns text with the given attributes.
func (p Palette) Paint(text string, attributes ...color.Attribute) string {
	if !p.enabled {
		return text
	}
	style := color.New(attributes...)
	style.EnableColor()
	return style.Sprint(text)
}

// WithoutColour removes the escape sequences that colour text, which Escape would otherwise make visible. It leaves all
// other escape sequences in place.
func WithoutColour(text string) string {
	const introducer = "\x1b["
	var plain strings.Builder
	for {
		before, sequence, found := strings.Cut(text, introducer)
		plain.WriteString(before)
		if !found {
			return plain.String()
		}
		afterParameters := strings.TrimLeft(sequence, "0123456789;:")
		if rest, isColour := strings.CutPrefix(afterParameters, "m"); isColour {
			text = rest
		} else {
			plain.WriteString(introducer)
			text = sequence
		}
	}
}
