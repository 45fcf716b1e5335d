package main

import "testing"

func TestTextIsNotReadAsRoff(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"--flag":        `\-\-flag`,
		`C:\new`:        `C:\enew`,
		".env\n.git":    "\\&.env\n\\&.git",
		"'quoted' a.b~": `\(aqquoted\(aq a.b\(ti`,
	} {
		if got := escape(text); got != want {
			t.Errorf("escape(%q) = %q, want %q", text, got, want)
		}
	}
}
