package gitsync

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"parallel-cc/internal/fsutil"
)

// quarantine copies the private directory's objects into the neutral
// repository. Only loose objects and packs are taken: no index, no alternates.
func (m *merger) quarantine(ctx context.Context) error {
	room := int64(maxBytes)
	return m.eachFile("objects", func(name string, content io.Reader, size int64) error {
		dir, base := path.Split(strings.TrimPrefix(name, "objects/"))
		isPack := dir == "pack/" && path.Ext(base) == ".pack" && !strings.HasPrefix(base, ".")
		if !isPack && (len(dir) != 3 || !isOID(dir[:2]+base)) {
			return nil
		}
		if room -= size; room < 0 {
			return fmt.Errorf("the new objects are over the limit of %d GiB", maxBytes>>30)
		}
		if isPack && m.isPartial() && m.hasPromisorMark(name) {
			return m.installFetchedPack(ctx, base, content)
		}
		if isPack {
			return m.neutral.Stream(ctx, content, nil, "index-pack", "--stdin")
		}
		return copyTo(filepath.Join(m.neutral.dir, name), content)
	})
}

// eachFile visits the regular files below a directory of the private one.
func (m *merger) eachFile(dir string, visit func(name string, content io.Reader, size int64) error) error {
	root, err := os.OpenRoot(m.Private())
	if err != nil {
		return err
	}
	defer root.Close()
	if info, err := root.Lstat(dir); err != nil || !info.IsDir() {
		return nil
	}
	return walk(root, dir, func(name string) error {
		file, info, err := fsutil.OpenRegular(root, name)
		if errors.Is(err, fs.ErrNotExist) { // a temporary file; the loss of an object is found later
			return nil
		}
		if err != nil {
			return err
		}
		defer file.Close()
		return visit(name, io.LimitReader(file, info.Size()), info.Size())
	})
}

func copyTo(path string, content io.Reader) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}

// classify learns the type of each object that exists, in quarantine or at home.
func (m *merger) classify(ctx context.Context, oids []string) error {
	listing, err := m.neutral.Feed(ctx, lines(oids), "cat-file", "--batch-check=%(objectname) %(objecttype)")
	for line := range strings.Lines(listing) {
		if oid, kind, _ := strings.Cut(strings.TrimSpace(line), " "); kind != "missing" {
			m.types[oid] = kind
		}
	}
	return err
}

// known returns, as revisions to exclude, all that the host has.
func (m *merger) known() string {
	var text strings.Builder
	seen := map[string]bool{"": true}
	for _, oid := range slices.Concat(slices.Collect(maps.Values(m.host.refs)), []string{m.host.head.commit}) {
		if !seen[oid] {
			seen[oid] = true
			text.WriteString("^" + oid + "\n")
		}
	}
	return text.String()
}

// bringHome moves what tips reach into the host's repository. Every object is
// hashed afresh and checked there, so a forged one lands under its true name
// or not at all, and the last step finds the gap.
func (m *merger) bringHome(ctx context.Context, tips []string) error {
	if len(tips) == 0 {
		return nil
	}
	if err := fsutil.RemoveAll(m.incoming()); err != nil { // what a kill has left, even if no pack is needed now
		return err
	}
	pack, err := os.Create(filepath.Join(m.neutral.dir, "outgoing"))
	if err != nil {
		return err
	}
	defer pack.Close()
	revisions := lines(tips) + m.known()
	packer, missing := m.neutral, "--missing=allow-any"
	if m.isPartial() { // which may lack trees too; git heeds the option only if some remote is a promisor
		packer, missing = packer.With("GIT_CONFIG_PARAMETERS='remote.none.promisor=true'"), "--exclude-promisor-objects"
	}
	if err := packer.Stream(ctx, strings.NewReader(revisions), pack, "pack-objects", "--revs", "--local", "--stdout", "--quiet", "--non-empty", missing); err != nil {
		return err
	}
	if size, _ := pack.Seek(0, io.SeekEnd); size > 0 {
		if err := m.installPack(ctx, io.NewSectionReader(pack, 0, size), false); err != nil {
			return err
		}
	}
	check := []string{"rev-list", "--objects", "--quiet", "--stdin"}
	if m.isPartial() {
		check = append(check, "--missing=allow-promisor")
	}
	_, err = m.Repo.host().Feed(ctx, revisions, check...)
	return err
}

func (r *Repo) isPartial() bool {
	return slices.ContainsFunc(r.config, func(s setting) bool {
		return s.key == "extensions.partialclone" || strings.HasSuffix(s.key, ".promisor")
	})
}

func (m *merger) hadGitlink(path string) bool {
	if m.gitlinks == nil {
		m.gitlinks = append([]string{}, m.Tracked(true)...)
	}
	return slices.Contains(m.gitlinks, path)
}

// bringLFSHome copies the new content of LFS files, each under its own hash.
func (m *merger) bringLFSHome() error {
	room := int64(maxBytes)
	return m.eachFile("lfs/objects", func(name string, content io.Reader, size int64) error {
		oid := path.Base(name)
		if len(oid) != 64 || !isOID(oid) {
			return nil
		}
		target := filepath.Join(m.CommonDir, "lfs", "objects", oid[:2], oid[2:4], oid)
		if fsutil.Exists(target) {
			return nil
		}
		if room -= size; room < 0 {
			return fmt.Errorf("the new LFS files are over the limit of %d GiB", maxBytes>>30)
		}
		hash, partial := sha256.New(), target+".partial"
		defer os.Remove(partial)
		if err := copyTo(partial, io.TeeReader(content, hash)); err != nil || hex.EncodeToString(hash.Sum(nil)) != oid {
			return err
		}
		return os.Rename(partial, target)
	})
}
