package config

import (
	"fmt"
	"os"
	"testing"

	"parallel-cc/internal/hostenv"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/test/testrig"
)

func TestAMountWithoutADestinationIsAtItsHostPath(t *testing.T) {
	root := testrig.TempDir(t)
	testrig.Write(t, root+"/src/app/file", "")
	testrig.Must(t, os.Symlink("src/app", root+"/shortcut"))
	t.Chdir(root + "/shortcut")
	lib := root + "/src/lib"
	for text, writable := range map[string]bool{
		"../lib": false, "../lib/:ro": false, "../lib:rw": true, "../lib:../lib": false, "../lib:../lib/:RW": true,
		lib: false, "~/lib": false,
	} {
		env := hostenv.New([]string{"HOME=" + root + "/src"})
		want := provider.Mount{Source: lib, Target: lib, Writable: writable, AtHostPath: true}
		got, err := parseMount(env, Value{Text: text})
		testrig.Must(t, err)
		testrig.Equal(t, text, got, want)

		forFile, err := withAbsoluteSource(env, Value{Text: text})
		testrig.Must(t, err)
		got, err = parseMount(env, Value{Text: forFile})
		testrig.Must(t, err)
		testrig.Equal(t, "in a file: "+text, got, want)
	}
	for _, text := range []string{"", ":rw", "../lib:lib", "../lib:z"} {
		_, err := parseMount(hostenv.Env{}, Value{Text: text})
		testrig.Contains(t, fmt.Sprint(err), "is not a mount")
	}

	mounts := withResolvedTarget(provider.Mount{Target: root + "/shortcut/file", AtHostPath: true})
	testrig.Equal(t, "a path through a link", mounts[len(mounts)-1].Target, root+"/src/app/file")
}
