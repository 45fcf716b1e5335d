//go:build linux

package main

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

func filterLFS(t *testing.T, gitDir, direction, input string) string {
	t.Helper()
	var output strings.Builder
	Must(t, runLFS(gitDir, direction, strings.NewReader(input), &output))
	return output.String()
}

func TestLFSContentSurvivesCleanAndSmudge(t *testing.T) {
	t.Parallel()
	hostDir := t.TempDir()
	pointer := filterLFS(t, hostDir, "clean", "content")
	Equal(t, "the pointer", pointer,
		fmt.Sprintf("%soid sha256:%x\nsize 7\n", lfsPointerHeader, sha256.Sum256([]byte("content"))))
	Equal(t, "the content", filterLFS(t, hostDir, "smudge", pointer), "content")

	privateDir := newTree(t, map[string]string{"objects/info/alternates": hostDir + "/objects\n"})
	Equal(t, "the content from the host", filterLFS(t, privateDir, "smudge", pointer), "content")
	Equal(t, "a missing object", filterLFS(t, t.TempDir(), "smudge", pointer), pointer)
}

func TestLFSPassesOtherInputThrough(t *testing.T) {
	t.Parallel()
	const invalidPointer = lfsPointerHeader + "oid sha256:a\nsize 1\n"
	for _, test := range []struct{ direction, input string }{
		{"clean", ""},
		{"clean", invalidPointer},
		{"smudge", invalidPointer},
		{"smudge", "not a pointer"},
	} {
		Equal(t, test.direction, filterLFS(t, t.TempDir(), test.direction, test.input), test.input)
	}
}
