package providertest

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"os"
	"slices"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/test/testrig"
	"parallel-cc/internal/tunnel"
)

// entry is one member of a tar archive.
type entry struct {
	name, link, content string
	kind                byte
	mode                int64
}

func (s suite) writeArchive(entries ...entry) *bytes.Buffer {
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	for _, e := range entries {
		header := &tar.Header{Name: e.name, Linkname: e.link, Typeflag: e.kind, Mode: e.mode}
		header.Size = int64(len(e.content))
		testrig.Must(s, w.WriteHeader(header))
		_, err := io.WriteString(w, e.content)
		testrig.Must(s, err)
	}
	testrig.Must(s, w.Close())
	return &archive
}

func (s suite) readArchive(archive io.Reader) []entry {
	var entries []entry
	r := tar.NewReader(archive)
	for {
		header, err := r.Next()
		if errors.Is(err, io.EOF) {
			return entries
		}
		testrig.Must(s, err)
		content, err := io.ReadAll(r)
		testrig.Must(s, err)
		entries = append(entries, entry{
			name:    header.Name,
			link:    header.Linkname,
			content: string(content),
			kind:    header.Typeflag,
			mode:    header.Mode,
		})
	}
}

func testFiles(s suite) {
	box := s.createAndConnect()
	tree := []entry{
		{name: "tree/", kind: tar.TypeDir, mode: 0o555},
		{name: "tree/big", kind: tar.TypeReg, mode: 0o640, content: string(randomBytes(5 << 20))},
		{name: "tree/empty é", kind: tar.TypeReg, mode: 0o600},
		{name: "tree/link", kind: tar.TypeSymlink, mode: 0o777, link: "run"},
		{name: "tree/run", kind: tar.TypeReg, mode: 0o755, content: "#!/bin/sh\necho ran\n"},
	}
	testrig.Must(s, box.Upload(s.ctx, "/tmp/new/dir", s.writeArchive(tree...)))
	s.expectOutput(box, "/tmp/new/dir/tree/link && test -O /tmp/new/dir/tree/big", "ran\n")

	var back bytes.Buffer
	testrig.Must(s, box.Download(s.ctx, "/tmp/new/dir/tree", &back))
	testrig.Equal(s, "the tree came back the same", slices.Equal(s.readArchive(&back), tree), true)

	err := box.Download(s.ctx, "/no/such", io.Discard)
	if failure, ok := errors.AsType[*tunnel.Failure](err); !ok || failure.Reason != tunnel.NotFound {
		s.Errorf("a missing file gave %v", err)
	}
	if box.Upload(s.ctx, "/tmp/cut", io.LimitReader(s.writeArchive(tree...), 1<<20)) == nil {
		s.Error("a truncated archive was accepted")
	}
}

func testEscapingUpload(s suite) {
	box := s.createAndConnect()
	for _, entries := range [][]entry{
		{{name: "../escaped", kind: tar.TypeReg}},
		{{name: "/tmp/escaped", kind: tar.TypeReg}},
		{{name: "up", kind: tar.TypeSymlink, link: "/tmp"}, {name: "up/escaped", kind: tar.TypeReg}},
	} {
		if box.Upload(s.ctx, "/tmp/inside", s.writeArchive(entries...)) == nil {
			s.Errorf("%v was accepted", entries)
		}
	}
	s.expectOutput(box, "test ! -e /tmp/escaped", "")
}

func testWorkspaceVolume(s suite) {
	volumes := s.Provider.Features().Volumes
	if volumes == nil {
		s.Skip("the provider has no workspace volumes")
	}
	spec := s.create(func(spec *provider.Spec) { spec.WorkspaceVolume = true })
	box := s.connect(spec.ID)
	s.expectOutput(box, "ls -A /workspace; echo work >/workspace/f", "")
	testrig.Must(s, box.Close()) // To the sandbox, this is the owner's death.
	testrig.Must(s, volumes.RemoveKeepVolumes(s.ctx, spec.ID))
	testrig.Equal(s, "times listed", len(s.listByID(spec.Owner, spec.ID)), 1)

	spec.ReuseVolume = true
	spec.Scratch = ""
	_, err := s.Provider.Create(s.ctx, spec)
	testrig.Must(s, err)
	s.expectOutput(s.connect(spec.ID), "cat /workspace/f", "work\n")
	testrig.Must(s, s.Provider.Destroy(s.ctx, spec.ID))
	_, err = s.Provider.Create(s.ctx, spec)
	if !errors.Is(err, provider.ErrNotFound) && !errors.Is(err, provider.ErrFilesGone) {
		s.Errorf("reopening a destroyed workspace gave %v", err)
	}
}

func testBindMounts(s suite) {
	if !s.Provider.Capabilities().BindMounts {
		s.Skip("the provider has no bind mounts")
	}
	checkout := testrig.TempDir(s)
	data := testrig.TempDir(s)
	testrig.Write(s, data+"/given", "from the host\n")
	testrig.Write(s, checkout+"/covered/secret", "")
	box := s.createAndConnect(func(spec *provider.Spec) {
		spec.Mounts = []provider.Mount{
			{Source: checkout, Target: provider.WorkspaceDir, Writable: true},
			{Source: data, Target: "/data"},
			{Target: provider.WorkspaceDir + "/covered"},
		}
	})
	const script = `cp /data/given /workspace/made; ls -A /workspace/covered
		touch /data/x 2>/dev/null || echo read-only`
	s.expectOutput(box, script, "read-only\n")
	testrig.Equal(s, "the file made inside", testrig.Read(s, checkout+"/made"), "from the host\n")
	made, err := os.Stat(checkout + "/made")
	testrig.Must(s, err)
	hostOwned, err := os.Stat(checkout)
	testrig.Must(s, err)
	testrig.Equal(s, "it belongs to the host's user", fsutil.SameOwner(made, hostOwned), true)
}
