package providertest

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"slices"

	"parallel-cc/internal/provider"
	"parallel-cc/internal/test/testrig"
	"parallel-cc/internal/tunnel"
)

type entry struct {
	name, link, content string
	kind                byte
	mode                int64
}

func (s suite) archive(entries ...entry) *bytes.Buffer {
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	for _, e := range entries {
		testrig.Must(s, w.WriteHeader(&tar.Header{Name: e.name, Linkname: e.link, Typeflag: e.kind, Mode: e.mode, Size: int64(len(e.content))}))
		_, err := io.WriteString(w, e.content)
		testrig.Must(s, err)
	}
	testrig.Must(s, w.Close())
	return &archive
}

func (s suite) entries(archive io.Reader) []entry {
	var entries []entry
	for r := tar.NewReader(archive); ; {
		header, err := r.Next()
		if errors.Is(err, io.EOF) {
			return entries
		}
		testrig.Must(s, err)
		content, err := io.ReadAll(r)
		testrig.Must(s, err)
		entries = append(entries, entry{header.Name, header.Linkname, string(content), header.Typeflag, header.Mode})
	}
}

func testFiles(s suite) {
	box := s.start()
	tree := []entry{
		{name: "tree/", kind: tar.TypeDir, mode: 0o555},
		{name: "tree/big", kind: tar.TypeReg, mode: 0o640, content: string(noise(5 << 20))},
		{name: "tree/empty é", kind: tar.TypeReg, mode: 0o600},
		{name: "tree/link", kind: tar.TypeSymlink, mode: 0o777, link: "run"},
		{name: "tree/run", kind: tar.TypeReg, mode: 0o755, content: "#!/bin/sh\necho ran\n"},
	}
	testrig.Must(s, box.Upload(s.ctx, "/tmp/new/dir", s.archive(tree...)))
	s.expect(box, "/tmp/new/dir/tree/link && test -O /tmp/new/dir/tree/big", "ran\n")

	var back bytes.Buffer
	testrig.Must(s, box.Download(s.ctx, "/tmp/new/dir/tree", &back))
	testrig.Equal(s, "the tree came back the same", slices.Equal(s.entries(&back), tree), true)

	err := box.Download(s.ctx, "/no/such", io.Discard)
	if failure, ok := errors.AsType[*tunnel.Failure](err); !ok || failure.Reason != tunnel.NotFound {
		s.Errorf("a missing file gave %v", err)
	}
	if box.Upload(s.ctx, "/tmp/cut", io.LimitReader(s.archive(tree...), 1<<20)) == nil {
		s.Error("a truncated archive was accepted")
	}
}

func testEscapingUpload(s suite) {
	box := s.start()
	for _, entries := range [][]entry{
		{{name: "../escaped", kind: tar.TypeReg}},
		{{name: "/tmp/escaped", kind: tar.TypeReg}},
		{{name: "up", kind: tar.TypeSymlink, link: "/tmp"}, {name: "up/escaped", kind: tar.TypeReg}},
	} {
		if box.Upload(s.ctx, "/tmp/inside", s.archive(entries...)) == nil {
			s.Errorf("%v was accepted", entries)
		}
	}
	s.expect(box, "test ! -e /tmp/escaped", "")
}

func testOwnWorkspace(s suite) {
	keeper := s.Provider.Features().Volumes
	if keeper == nil {
		s.Skip("the back end keeps no files")
	}
	spec := s.create(func(spec *provider.Spec) { spec.WorkspaceVolume = true })
	box := s.connect(spec.ID)
	s.expect(box, "ls -A /workspace; echo work >/workspace/f", "")
	testrig.Must(s, box.Close()) // as when the owner dies
	testrig.Must(s, keeper.RemoveKeepVolumes(s.ctx, spec.ID))
	testrig.Equal(s, "times listed", len(s.listed(spec.Owner, spec.ID)), 1)

	spec.ReuseVolume, spec.Scratch = true, ""
	_, err := s.Provider.Create(s.ctx, spec)
	testrig.Must(s, err)
	s.expect(s.connect(spec.ID), "cat /workspace/f", "work\n")
	testrig.Must(s, s.Provider.Destroy(s.ctx, spec.ID))
	if _, err = s.Provider.Create(s.ctx, spec); !errors.Is(err, provider.ErrNotFound) && !errors.Is(err, provider.ErrFilesGone) {
		s.Errorf("reopening a destroyed workspace gave %v", err)
	}
}
