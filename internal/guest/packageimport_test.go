//go:build linux

package main

import (
	"os"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

func TestAStoreIsImportedOnceAndWithinLimits(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	store := storeImport{from: root + "/image", to: root + "/cache", names: []string{"downloads"}}
	Write(t, store.from+"/downloads/a", "of the image")
	Write(t, store.from+"/downloads/b", "of the image")
	Write(t, store.to+"/downloads/b", "of the cache")
	Equal(t, "imported", store.runOnce(root+"/marker"), true)
	Equal(t, "the files", Read(t, store.to+"/downloads/a")+", "+Read(t, store.to+"/downloads/b"), "of the image, of the cache")

	Must(t, os.Truncate(store.from+"/downloads/a", maxImportBytes+1))
	Equal(t, "the same image again", store.runOnce(root+"/marker"), true)
	Equal(t, "an image that is too large", store.runOnce(root+"/other-marker"), false)

	Write(t, store.from+"/downloads/a", "again")
	Must(t, os.RemoveAll(store.to))
	Equal(t, "after the copy is deleted", store.runOnce(root+"/marker"), true)
	Equal(t, "the new copy", Read(t, store.to+"/downloads/a"), "again")
}
