package gitdir

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"parallel-cc/internal/test/testrig"
	"parallel-cc/internal/tunnel"
)

// testRepo is a repository in which git ignores the developer's settings.
type testRepo struct {
	t   testing.TB
	dir string
}

func newTestRepo(t testing.TB) testRepo {
	repo := testRepo{t: t, dir: t.TempDir()}
	repo.git("", "init", "--template=")
	return repo
}

func (r testRepo) git(stdin string, args ...string) string {
	r.t.Helper()
	command := exec.Command("git", args...)
	command.Dir = r.dir
	command.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "HOME=" + r.dir}
	command.Stdin = strings.NewReader(stdin)
	return testrig.Output(r.t, command)
}

func (r testRepo) index() []byte { return []byte(ReadFile(r.dir, ".git/index")) }

// randomIndex has git write an index, and returns it with git's own listing of it.
func randomIndex(t testing.TB, random *rand.Rand, version int) (index []byte, listing string) {
	repo := newTestRepo(t)
	modes := []int{ModeFile, ModeExecutable, ModeSymlink, ModeGitlink}
	var entries strings.Builder
	for range 60 {
		dir := strings.Repeat("deep/", random.IntN(60))
		name := strings.Repeat("é", random.IntN(9)) + strconv.Itoa(random.IntN(30))
		mode := modes[random.IntN(len(modes))]
		fmt.Fprintf(&entries, "%o %040x %d\t%s\x00", mode, 1+random.Int64N(1<<60), random.IntN(4), dir+name)
	}
	fmt.Fprintf(&entries, "%o %040x 0\tflagged\x00", ModeFile, 1)
	repo.git(entries.String(), "update-index", "-z", "--index-info")
	if version > 2 {
		repo.git("", "update-index", "--index-version", strconv.Itoa(version), "--skip-worktree", "flagged")
	}
	return repo.index(), repo.git("", "ls-files", "--stage", "-z")
}

func TestTheIndexReadsAsGitReadsIt(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 1))
	for round := range 12 {
		version := 2 + round%3
		data, want := randomIndex(t, random, version)
		index, err := ParseIndex(data, SHA1Size)
		testrig.Must(t, err)
		paths := slices.Sorted(maps.Keys(index))
		var got strings.Builder
		for _, path := range paths {
			for stage, entry := range index[path] {
				if entry.OID != "" {
					fmt.Fprintf(&got, "%o %s %d\t%s\x00", entry.Mode, entry.OID, stage, path)
				}
			}
		}
		testrig.Equal(t, "entries", got.String(), want)
		testrig.Equal(t, "skip-worktree", index["flagged"][0].SkipWorktree, version > 2)
		testrig.Equal(t, "paths", fmt.Sprint(IndexPaths(data, SHA1Size, false)), fmt.Sprint(paths))
	}
}

func TestADamagedIndexIsRefused(t *testing.T) {
	t.Parallel()
	const oneEntryOfVersion4 = "DIRC\x00\x00\x00\x04\x00\x00\x00\x01"
	fixedFields := strings.Repeat("\x00", statDataSize+SHA1Size+flagsSize)
	checksum := strings.Repeat("\x00", SHA1Size)
	testrig.Must(t, CheckIndex([]byte(oneEntryOfVersion4+fixedFields+"\x00a\x00"+checksum), SHA1Size))
	for name, data := range map[string]string{
		"wrong signature":            "XXXX\x00\x00\x00\x02\x00\x00\x00\x00",
		"unknown version":            "DIRC\x00\x00\x00\x05\x00\x00\x00\x00",
		"too many entries":           "DIRC\x00\x00\x00\x02\xff\xff\xff\xff",
		"missing entry":              oneEntryOfVersion4,
		"unterminated path":          oneEntryOfVersion4 + fixedFields + "\x00abc",
		"removes more than the path": oneEntryOfVersion4 + fixedFields + "\x01a\x00",
		"endless number":             oneEntryOfVersion4 + fixedFields + strings.Repeat("\xff", 20),
	} {
		testrig.Equal(t, name, CheckIndex([]byte(data+checksum), SHA1Size), errDamagedIndex)
	}
}

func TestASplitIndexIsRecognized(t *testing.T) {
	t.Parallel()
	repo := newTestRepo(t)
	repo.git("", "update-index", "--split-index")
	if err := CheckIndex(repo.index(), SHA1Size); !errors.Is(err, ErrPartialIndex) {
		t.Errorf("got %v, want ErrPartialIndex", err)
	}
}

func TestGitAcceptsARestampedIndex(t *testing.T) {
	t.Parallel()
	repo := newTestRepo(t)
	testrig.Must(t, WriteFile(repo.dir, "file", "text"))
	repo.git("", "add", "file")
	testrig.Equal(t, "blob ID", BlobID(SHA1Size, []byte("text")), repo.git("", "rev-parse", ":file"))

	restamped, err := RestampIndex(repo.index(), SHA1Size, func(string) (tunnel.Stamp, bool) {
		return tunnel.Stamp{Changed: 1e9 + 2, Modified: 3e9 + 4, Inode: 5, UID: 6, GID: 7, Size: 8}, true
	})
	testrig.Must(t, err)
	testrig.Equal(t, "same entries", SameIndex(restamped, repo.index(), SHA1Size), true)
	testrig.Must(t, WriteFile(repo.dir, ".git/index", string(restamped)))
	repo.git("", "fsck") // This verifies the index's checksum.
	testrig.Contains(t, repo.git("", "ls-files", "--debug"),
		"ctime: 1:2", "mtime: 3:4", "ino: 5", "uid: 6", "gid: 7", "size: 8")
}

func FuzzIndex(f *testing.F) {
	const minEntrySize = statDataSize + SHA1Size + flagsSize
	for version := 2; version <= 4; version++ {
		data, _ := randomIndex(f, rand.New(rand.NewPCG(2, 2)), version)
		f.Add(data)
		f.Add(data[:len(data)/2])
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		index, err := ParseIndex(data, SHA1Size)
		if err == nil && len(index)*minEntrySize > len(data) {
			t.Errorf("%d entries from %d bytes", len(index), len(data))
		}
	})
}
