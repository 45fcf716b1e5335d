package gitsync

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/workspace/gitsync/gitdir"
)

// maxImportBytes limits the total size of the objects, and separately of the LFS files, that are taken from a sandbox.
const maxImportBytes = 32 << 30

// sizeQuota enforces maxImportBytes for a series of files.
type sizeQuota struct {
	// what names the files in the error.
	what string
	used int64
}

func (q *sizeQuota) add(size int64) error {
	if size > maxImportBytes-q.used {
		return fmt.Errorf("%s are over the limit of %d GiB", q.what, maxImportBytes>>30)
	}
	q.used += size
	return nil
}

// objectImporter copies the sandbox's new objects to the host in two steps. All of them first go into the neutral
// repository, as a quarantine. Git then packs those that the work needs, and the host's git verifies that pack.
type objectImporter struct {
	repo    *Repo
	host    *hostState
	neutral Git
	packs   packInstaller
	// types holds those of the objects that the changes name that are available. importAll sets it.
	types objectTypes
}

// importAll gives the host every object that the changes need.
func (o *objectImporter) importAll(ctx context.Context, changes *changes) error {
	quarantineErr := o.quarantine(ctx)
	// The work may build on objects that the host has since deleted. They are restored as hard links, so this must
	// follow quarantine, which would otherwise write through one.
	store := o.repo.Objects()
	restoreErr := restoreRetained(store.dir(), store.retainedDir(), filepath.Join(o.neutral.dir, "objects"))
	lfsErr := importLFSFiles(o.repo.PrivateDir(), o.repo.CommonDir)
	if err := errors.Join(quarantineErr, restoreErr, lfsErr); err != nil {
		return err
	}

	tips := changes.tips()
	blobs := changes.stagedBlobs()
	formerHeads := changes.formerHeads()
	var err error
	o.types, err = o.neutral.readObjectTypes(ctx, slices.Concat(tips, formerHeads, blobs))
	if err != nil {
		return err
	}
	tips = o.types.existing(tips)
	if err := o.importShallowBoundary(ctx, tips); err != nil {
		return err
	}
	if err := o.copyToHost(ctx, slices.Concat(tips, o.types.existing(blobs))); err != nil {
		return err
	}
	isTip := func(oid string) bool { return slices.Contains(tips, oid) }
	o.copyOptional(ctx, slices.DeleteFunc(o.types.existing(formerHeads), isTip))
	return nil
}

// copyOptional copies commits that only the reflog names. They must not hold up the rest of the import, so after an
// error they are treated as missing.
func (o *objectImporter) copyOptional(ctx context.Context, commits []string) {
	if err := o.copyToHost(ctx, commits); err != nil {
		for _, oid := range commits {
			delete(o.types, oid)
		}
	}
}

// quarantine copies the private directory's loose objects and packs into the neutral repository. It takes neither pack
// indexes nor alternates, which git would trust.
func (o *objectImporter) quarantine(ctx context.Context) error {
	quota := sizeQuota{what: "the new objects"}
	return gitdir.VisitFiles(o.repo.PrivateDir(), "objects", func(name string, content io.Reader, size int64) error {
		if !gitdir.IsPackFile(name) && !gitdir.IsLooseObject(name) {
			return nil
		}
		if err := quota.add(size); err != nil {
			return err
		}
		if o.isPromisorPack(name) {
			return o.packs.installPromisorPack(ctx, path.Base(name), content)
		}
		return addObjectFile(ctx, o.neutral, name, content)
	})
}

// isPromisorPack reports whether a file is a pack that git in the sandbox fetched from the remote of a partial clone.
func (o *objectImporter) isPromisorPack(name string) bool {
	if !gitdir.IsPackFile(name) || !o.repo.config.IsPartialClone() {
		return false
	}
	return fsutil.Exists(filepath.Join(o.repo.PrivateDir(), strings.TrimSuffix(name, ".pack")+".promisor"))
}

// addObjectFile adds a pack or a loose object to a neutral repository. The name is relative to a git directory.
func addObjectFile(ctx context.Context, neutral Git, name string, content io.Reader) error {
	if gitdir.IsPackFile(name) {
		return neutral.Stream(ctx, content, nil, "index-pack", "--stdin")
	}
	return copyToFile(filepath.Join(neutral.dir, name), content)
}

// copyToHost copies what the tips reach from the neutral repository to the host's. The host's git hashes and checks
// every object again. A forged object is therefore stored under its true ID or not at all, and the final check of
// connectivity finds the gap.
func (o *objectImporter) copyToHost(ctx context.Context, tips []string) error {
	if len(tips) == 0 {
		return nil
	}
	// A killed import may have left files, which must go even if no pack is needed this time.
	if err := o.packs.removeTempDir(); err != nil {
		return err
	}
	pack, err := os.Create(filepath.Join(o.neutral.dir, "outgoing"))
	if err != nil {
		return err
	}
	defer pack.Close()
	revisions := o.host.newRevisions(tips)
	if err := o.writePack(ctx, revisions, pack); err != nil {
		return err
	}
	if size, _ := pack.Seek(0, io.SeekEnd); size > 0 {
		if err := o.packs.install(ctx, io.NewSectionReader(pack, 0, size), false); err != nil {
			return err
		}
	}
	return o.checkConnectivity(ctx, revisions)
}

// writePack packs the quarantined objects that the revisions select. It writes nothing if there are none.
func (o *objectImporter) writePack(ctx context.Context, revisions string, pack io.Writer) error {
	git := o.neutral
	missingOption := "--missing=allow-any"
	if o.repo.config.IsPartialClone() {
		// A partial clone may lack trees too, which needs another option. Git obeys it only if some remote is a
		// promisor.
		git = git.WithEnv("GIT_CONFIG_PARAMETERS='remote.none.promisor=true'")
		missingOption = "--exclude-promisor-objects"
	}
	return git.Stream(ctx, strings.NewReader(revisions), pack,
		"pack-objects", "--revs", "--local", "--stdout", "--quiet", "--non-empty", missingOption)
}

// checkConnectivity fails unless the host has every object that the revisions select, or its remote has promised it.
func (o *objectImporter) checkConnectivity(ctx context.Context, revisions string) error {
	args := []string{"rev-list", "--objects", "--quiet", "--stdin"}
	if o.repo.config.IsPartialClone() {
		args = append(args, "--missing=allow-promisor")
	}
	_, err := o.repo.git().RunWithInput(ctx, revisions, args...)
	return err
}
