package workspace

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/workspace/gitsync"
)

// recordVersion is the format of workspace.json, and of the directory around it.
const recordVersion = 1

// maxRepos bounds the submodules of a checkout, each of which takes a few mounts.
const maxRepos = 500

// Options says how a sandbox gets the checkout.
type Options struct {
	// Copy sends the checkout through the tunnel, in place of mounting it.
	Copy bool
	// NoApply keeps a copy's results for the user to review.
	NoApply bool
	Rules
	// HideSecrets hides from a mounted checkout what a copy leaves out anyway.
	HideSecrets bool
	// Credentials are files of the host, resolved, that no mount may show.
	Credentials []string
	// Mounted means that a sandbox has the workspace's directories already, so they must stay the same ones.
	Mounted bool
	// Watch prepares for Review.
	Watch    bool
	Identity gitsync.Identity
	// Mounts are the user's own.
	Mounts []provider.Mount
	// GuestPath is where the sandbox has the guest.
	GuestPath string
}

// Rules are the options that hold for as long as the sandbox does.
type Rules struct {
	// Hide, Show and Exclude are in the syntax of .gitignore.
	Hide    []string `json:"hide,omitempty"`
	Show    []string `json:"show,omitempty"`
	Exclude []string `json:"exclude,omitempty"`
	// EnvFiles are the checkout's files that were given to --env-file, or that a secret is a link to.
	// They count as secrets.
	EnvFiles []string `json:"envFiles,omitempty"`
	// StateDir, resolved, is hidden from the sandbox.
	StateDir string `json:"stateDir,omitempty"`
}

// Workspace is one sandbox's view of a checkout, and the way back for its work.
// Its exported fields are stored, so that another process can finish the job.
type Workspace struct {
	Version  int             `json:"version"`
	Checkout string          `json:"checkout"`
	Copy     bool            `json:"copy"`
	NoApply  bool            `json:"noApply,omitempty"`
	Started  time.Time       `json:"started"`
	Repos    []*gitsync.Repo `json:"repos"`
	Guards   []Guard         `json:"guards,omitempty"`
	// Skip holds the paths in a copy that are not the checkout's.
	Skip []string `json:"skip,omitempty"`
	// Forbidden holds the paths in the checkout that nothing may come back to.
	Forbidden []string `json:"forbidden,omitempty"`
	// Sandbox is what it takes to reach a copy's files again.
	Sandbox Sandbox `json:"sandbox"`
	Rules   Rules   `json:"rules,omitzero"`
	// Rounds counts the landings that have parked work, whose refs must not be used again.
	Rounds int `json:"rounds,omitempty"`
	// Behind means that the last landing from a sandbox that goes on has left changes there.
	Behind bool `json:"behind,omitempty"`
	// GitSettings changes whenever Guards may have to.
	GitSettings string `json:"gitSettings,omitempty"`
	// Waiting means that the results are left for the user to apply or discard.
	Waiting bool `json:"waiting,omitempty"`
	// Origin, MountRecords and OwnFiles are for the checks before a later command.
	Origin       Origin        `json:"origin,omitzero"`
	MountRecords []MountRecord `json:"mounts,omitempty"`
	OwnFiles     []OwnFile     `json:"ownFiles,omitempty"`

	// Notices are for the user to hear before the command starts.
	Notices       []string `json:"-"`
	GitIsReadOnly bool     `json:"-"`

	dir     string
	options Options
	// unusable repositories are hidden, and vacant submodules have none.
	unusable []*gitsync.Repo
	vacant   []string
	hidden   []string
	// secrets are the files that were kept out without being named.
	secrets []string
	before  survey
	// held holds the paths whose changes the last SyncOut could not apply.
	held map[string]bool
	// snapshot is set for a copy of one.
	snapshot *Snapshot
	// dirs makes the search for git directories in a mounted checkout quick.
	dirs *dirIndex
}

// Sandbox describes the sandbox that holds a copy.
type Sandbox struct {
	Image   string `json:"image"`
	User    string `json:"user,omitempty"`
	Runtime string `json:"runtime,omitempty"`
	Remote  bool   `json:"remote,omitempty"`
	// Container is set for one of the user's own, which has the copy at Root.
	Container string `json:"container,omitempty"`
	Root      string `json:"root,omitempty"`
}

// Open looks at the checkout. dir is the workspace's own, and is emptied first.
func Open(ctx context.Context, checkout Checkout, dir string, options Options) (*Workspace, error) {
	w := &Workspace{Version: recordVersion, Checkout: checkout.Top, Copy: options.Copy, NoApply: options.NoApply, Started: time.Now(), options: options}
	for _, file := range options.Credentials {
		if name, inside := fsutil.Within(w.Checkout, file); inside {
			w.options.Hide = append(slices.Clip(w.options.Hide), gitsync.ExactPattern(name))
		}
	}
	w.Rules = w.options.Rules
	err := w.occupy(dir)
	if err == nil && fsutil.Exists(filepath.Join(w.Checkout, ".git")) {
		err = w.openRepo(ctx, ".")
	}
	if err != nil {
		return nil, err
	}
	w.Origin = w.currentOrigin()
	w.GitSettings = w.stampGitSettings()
	w.findGuards()
	return w, nil
}

func (w *Workspace) occupy(dir string) (err error) {
	if !w.options.Mounted {
		err = errors.Join(fsutil.RemoveAll(dir), os.MkdirAll(dir, 0o700))
	}
	if err == nil {
		w.dir, err = fsutil.Resolve(dir)
	}
	return err
}

func (w *Workspace) repoDir(i int) string { return filepath.Join(w.dir, "git", strconv.Itoa(i)) }

// openRepo adds a repository, and then its submodules.
func (w *Workspace) openRepo(ctx context.Context, at string) error {
	if len(w.Repos) == maxRepos {
		return fmt.Errorf("the checkout is over the limit of %d submodules", maxRepos)
	}
	where := ""
	if at != "." {
		where = " in " + at
	}
	repo, err := gitsync.Open(ctx, w.Checkout, at, w.repoDir(len(w.Repos)))
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case err != nil:
		w.unusable = append(w.unusable, repo)
		w.Notices = append(w.Notices, fmt.Sprintf("the sandbox has no git%s: %v", where, err))
		return nil
	case repo.ReadOnly != "":
		w.GitIsReadOnly, w.Notices = true, append(w.Notices, "git is read-only"+where+": "+repo.ReadOnly)
	}
	repo.Paused = filepath.Join(w.options.StateDir, "paused", gitsync.PausedName(repo.GitDir))
	w.Repos = append(w.Repos, repo)
	for _, link := range repo.Tracked(true) {
		link = path.Join(at, link)
		top := w.hostPath(link)
		if resolved, _ := fsutil.Resolve(top); resolved != top || !fsutil.Exists(filepath.Join(top, ".git")) {
			w.vacant = append(w.vacant, link)
		} else if err := w.openRepo(ctx, link); err != nil {
			return err
		}
	}
	return nil
}

func (w *Workspace) hostPath(name string) string { return filepath.Join(w.Checkout, name) }

// UserConfig returns the git configuration for the sandbox's HOME.
func (w *Workspace) UserConfig(ctx context.Context) string {
	var top *gitsync.Repo
	if len(w.Repos) > 0 {
		top = w.Repos[0]
	}
	return gitsync.UserConfig(ctx, w.Checkout, top, w.options.Identity)
}

// ForbidGit keeps git's work from coming home, for the reason given.
func (w *Workspace) ForbidGit(reason string) {
	for _, repo := range w.Repos {
		repo.ReadOnly = reason
	}
	if len(w.Repos) > 0 {
		w.GitIsReadOnly, w.Notices = true, append(w.Notices, "git is read-only: "+reason)
	}
}

func recordFile(dir string) string { return filepath.Join(dir, "workspace.json") }

// Save makes the workspace recoverable. It must come before the first command.
func (w *Workspace) Save() error {
	content, err := json.Marshal(w)
	if err != nil {
		return err
	}
	if w.Copy || (len(w.Repos) > 0 && w.Repos[0].Pinned != "") { // those that may last
		return fsutil.WriteAtomic(recordFile(w.dir), content, 0o600)
	}
	return fsutil.WriteVolatile(recordFile(w.dir), content, 0o600)
}

// Pin keeps the commits that the sandbox starts from, and borrows, from a `git gc`
// on the host. It saves first, so that a pin is never without its record.
func (w *Workspace) Pin(ctx context.Context, label string) error {
	for _, repo := range w.Repos {
		repo.Pinned = gitsync.PinPrefix + label
	}
	err := w.Save()
	for _, repo := range w.Repos {
		if err == nil {
			repo.Pin(ctx)
		}
	}
	return err
}

// Forget undoes Pin and Save, so that work which is home cannot come home twice.
func (w *Workspace) Forget(ctx context.Context) error {
	for _, repo := range w.Repos {
		repo.Unpin(context.WithoutCancel(ctx))
	}
	return os.RemoveAll(recordFile(w.dir))
}

// ForgetDamaged is Forget for a workspace that cannot be loaded.
func ForgetDamaged(ctx context.Context, checkout, dir, label string) {
	if w, err := Open(ctx, Checkout{Top: checkout}, dir, Options{}); err == nil {
		for _, repo := range w.Repos {
			repo.Pinned = gitsync.PinPrefix + label
			repo.Unpin(ctx)
		}
	}
}

// Load returns the workspace that was saved in dir, or nil if none was, which
// means that no command ran.
func Load(dir string) (*Workspace, error) {
	content, err := os.ReadFile(recordFile(dir))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	w := &Workspace{dir: dir}
	if err == nil {
		err = json.Unmarshal(content, w)
	}
	if err == nil && w.Version != recordVersion {
		err = errors.New("it is from a newer parallel-cc")
	}
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", recordFile(dir), err)
	}
	w.options.Rules = w.Rules
	for i, repo := range w.Repos {
		repo.Dir = w.repoDir(i)
	}
	w.inferMountRecords()
	return w, nil
}
