//go:build linux

package main

import (
	"testing"

	. "parallel-cc/internal/test/testrig"
)

func TestSeedMergesDirectoriesAndStaysOutOfMounts(t *testing.T) {
	t.Parallel()
	from := newTree(t, map[string]string{"home/a": "template", "home/mount/b": "", "home/mount2/c": ""})
	to := newTree(t, map[string]string{"home/a": "old", "home/other": ""})
	Must(t, runSeed(from+"/home", to+"/home", "", []string{to + "/home/mount"}))
	Equal(t, "the replaced file", Read(t, to+"/home/a"), "template")
	Equal(t, "the other file exists", exists(to+"/home/other"), true)
	Equal(t, "the mount was written", exists(to+"/home/mount"), false)
	Equal(t, "a name that starts like the mount was written", exists(to+"/home/mount2/c"), true)
}

func TestSeedReplacesNothingInACache(t *testing.T) {
	t.Parallel()
	from := newTree(t, map[string]string{"npm/a": "template", "pip/a": "template"})
	cache := newTree(t, map[string]string{"npm/a": "cached"})
	Must(t, runSeed(from, cache+"/", cache+"/staging", nil))
	Equal(t, "the existing entry", Read(t, cache+"/npm/a"), "cached")
	Equal(t, "the new entry", Read(t, cache+"/pip/a"), "template")
	Equal(t, "the staging directory exists", exists(cache+"/staging"), false)
}
