package pattern

import (
	"os"
	"strings"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

func TestParseFlags(t *testing.T) {
	root := TempDir(t)
	top := root + "/top[1]"
	files := strings.Fields(`a b f d/f d/x.txt sub/!n sub/#n sub/[id].js sub/c,d sub/d/f sub/d/x.txt sub/f sub/i.js
		sub/o[pen sub/x}y other/e,g`)
	for _, name := range files {
		Write(t, top+"/"+name, "")
	}
	Must(t, os.Symlink(top, root+"/link"))
	Must(t, os.Symlink("../d", top+"/sub/up"))
	Must(t, os.Symlink("../a", top+"/sub/toa"))
	t.Chdir(root + "/link/sub")

	matched := func(patterns []string) string {
		return strings.Join(matchingFiles(patterns, files), " ")
	}
	for _, c := range []struct{ text, hidden, shown, unmatched string }{
		{text: top + "/a", hidden: "a"},
		{text: root + "/link/d/", hidden: "d/f d/x.txt"},
		{text: top + "/d/*.txt", hidden: "d/x.txt"},
		{text: "./f", hidden: "sub/f"},
		{text: "../f", hidden: "f"},
		{text: "../*/x.txt", hidden: "d/x.txt"},
		{text: "d/f", hidden: "d/f sub/d/f", shown: "sub/d/f"},
		{text: "d/*.txt", hidden: "d/x.txt sub/d/x.txt", shown: "sub/d/x.txt"},
		{text: "sub/f", hidden: "sub/f"},
		{text: "/f", hidden: "f"},
		{text: "f", hidden: "f d/f sub/d/f sub/f"},
		{text: "*.txt", hidden: "d/x.txt sub/d/x.txt"},
		{text: "d/", hidden: "d/f d/x.txt sub/d/f sub/d/x.txt"},
		{text: "up/f", hidden: "d/f"},
		{text: "up/../b", hidden: "b"},
		{text: "toa", hidden: "a"},
		{text: "a, ./f", hidden: "a sub/f"},
		{text: "{a,b}", hidden: "a b"},
		{text: "c,d", hidden: "sub/c,d"},
		{text: "e,g", hidden: "other/e,g"},
		{text: "[id].js", hidden: "sub/[id].js sub/i.js", shown: "sub/[id].js"},
		{text: "o[pen", hidden: "sub/o[pen"},
		{text: "x}y", hidden: "sub/x}y"},
		{text: "!n", hidden: "sub/!n"},
		{text: "#n", hidden: "sub/#n"},
		{text: "*.txt,!./d/x.txt", hidden: "d/x.txt"},
		{text: "..", hidden: strings.Join(files, " ")},
		{text: "a,none", hidden: "a", unmatched: "none"},
		{text: "./a", unmatched: "./a"},
		{text: root, unmatched: root},
	} {
		values, err := ParseFlags(top, []string{c.text})
		Must(t, err)
		var hide, show []string
		for _, value := range values {
			hide = append(hide, value.HidePatterns()...)
			show = append(show, value.ShowPatterns()...)
		}
		if c.shown == "" {
			c.shown = c.hidden
		}
		Equal(t, "--hide "+c.text, matched(hide), c.hidden)
		Equal(t, "--show "+c.text, matched(show), c.shown)
		Equal(t, "unmatched of "+c.text, strings.Join(Unmatched(top, values), " "), c.unmatched)
	}
	for _, text := range []string{"", " ", ",", "../../outside", "mis[sing"} {
		_, err := ParseFlags(top, []string{text})
		Equal(t, text+" is refused", err != nil, true)
	}
}
