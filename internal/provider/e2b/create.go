package e2b

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
)

// defaultUser is the one that E2B gives every template.
const defaultUser = "user"

func check(spec provider.Spec) error {
	refuse := func(setting, cause, remedy string) error {
		return &provider.SettingError{Setting: setting, Err: hint.New(cause, remedy)}
	}
	const fixed, another = "an E2B sandbox has the size of its template, and no other limit", "leave it out, and choose another --template"
	switch {
	case len(spec.Mounts) > 0:
		return refuse("mount", "an E2B sandbox cannot mount this machine's files", "leave it out; `parallel-cc sandbox cp` copies files into a sandbox that is kept")
	case spec.Limits.Memory.Required:
		return refuse("memory", fixed, another)
	case spec.Limits.CPUs.Required:
		return refuse("cpus", fixed, another)
	case spec.Limits.Pids.Required:
		return refuse("pids", fixed, "leave it out")
	case spec.Runtime != "":
		return refuse("runtime", "an E2B sandbox is a virtual machine, with no runtime to choose", "leave it out")
	case spec.ReadOnly:
		return refuse("read-only", "an E2B sandbox's files cannot be made read-only", "leave it out")
	case strings.Contains(spec.User, ":"):
		return refuse("user", "E2B takes the name of a user, and no group", "write NAME alone")
	case spec.User != "" && strings.Trim(spec.User, "0123456789") == "":
		return refuse("user", "E2B takes the name of a user, and no number", "write the name, such as user or root")
	case spec.Network != "" && spec.Network != provider.NetworkNone && spec.Network != provider.NetworkBridge:
		return refuse("network", "an E2B sandbox has no network "+spec.Network, "use none, or bridge for the internet")
	}
	for _, label := range spec.Labels {
		if strings.HasPrefix(label.Key, keyPrefix) {
			return refuse("label", "keys that start with "+keyPrefix+" are ours", "choose another key")
		}
	}
	return nil
}

// order asks for a sandbox. It holds no secret.
type order struct {
	timeout
	Template string `json:"templateID"`
	// Secure makes the daemon ask for a token. The newer route does so unasked.
	Secure   bool `json:"secure"`
	Internet bool `json:"allow_internet_access"`
	// Otherwise every port inside, the broker's too, would have a public address.
	Network struct {
		Public bool `json:"allowPublicTraffic"`
	} `json:"network"`
	Metadata map[string]string `json:"metadata"`
}

func (p *Provider) orderFor(spec provider.Spec) order {
	lease := p.options.Grace
	if spec.Keep && !spec.AutoRemove {
		lease = p.options.KeepFor
	}
	o := order{timeout: timeoutOf(lease + interval(lease)), Template: spec.Image, Secure: true, Internet: spec.Network == provider.NetworkBridge, Metadata: map[string]string{
		ownerKey: spec.Owner, sessionKey: string(spec.ID), userKey: cmp.Or(spec.User, defaultUser), leaseKey: lease.String(),
	}}
	if spec.Keep {
		o.Metadata[keepKey] = "true"
	}
	for _, label := range spec.Labels {
		o.Metadata[label.Key] = label.Value
	}
	return o
}

// Create implements provider.Provider.
func (p *Provider) Create(ctx context.Context, spec provider.Spec) (provider.Instance, error) {
	if spec.ReuseVolume {
		return p.reopen(ctx, spec.ID)
	}
	p.known.Store(spec.ID, (*machine)(nil))
	s, err := p.service()
	if err = cmp.Or(spec.ID.Validate(), err, check(spec)); err != nil {
		return provider.Instance{}, err
	}
	p.options.Log.Status("starting the sandbox at E2B")
	defer p.options.Log.Status("")
	o := p.orderFor(spec)
	made, err := p.place(ctx, s, spec, o)
	if err != nil {
		return provider.Instance{}, explainCreate(err, spec.Image)
	}
	m := s.machineOf(listed{Metadata: o.Metadata}, made)
	p.known.Store(spec.ID, m)
	holding, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		if provider.Wait(holding, interval(m.lease)) == nil {
			m.holdLease(holding, p.options.Log)
		}
	}()
	user, err := p.furnish(ctx, m)
	applied := provider.Applied{User: user, Image: spec.Image, Guest: provider.GuestPath, VirtualMachine: true}
	return provider.Instance{ID: spec.ID, Handle: m.handle, State: provider.Running, Applied: applied}, err
}

// place makes sure that a create whose answer was lost leaves no second sandbox to pay for.
func (p *Provider) place(ctx context.Context, s *service, spec provider.Spec, o order) (made listed, err error) {
	const attempts = 4
	for failures := 0; ; {
		// The service finishes a create that we walk away from, perhaps after our clean-up has looked.
		sending, cancel := context.WithCancel(context.WithoutCancel(ctx))
		stop := context.AfterFunc(ctx, func() { time.AfterFunc(3*time.Second, cancel) })
		made, err = s.either(sending, "/sandboxes", encode(o), func(r *request) { r.repeatable = false })
		stop()
		cancel()
		r, _ := errors.AsType[*refusal](err)
		unreached, _ := errors.AsType[*net.OpError](err)
		switch {
		case err == nil:
			return made, nil
		case hasStatus(err, http.StatusTooManyRequests) && spec.WaitForCapacity:
			p.options.Log.Warnf("E2B allows no more sandboxes for now, so tasks wait for their turn")
		case (r != nil && r.status < http.StatusInternalServerError) || (unreached != nil && unreached.Op == "dial"):
			return made, err
		default:
			p.known.Delete(spec.ID) // so that Destroy looks
			if failures++; ctx.Err() != nil || failures == attempts || p.Destroy(ctx, spec.ID) != nil {
				return made, cmp.Or(context.Cause(ctx), err)
			}
		}
		if err := provider.Wait(ctx, 500*time.Millisecond); err != nil {
			return made, err
		}
	}
}

func explainCreate(err error, template string) error {
	switch {
	case hint.Of(err) != "":
	case hasStatus(err, http.StatusNotFound):
		return hint.With(fmt.Errorf("there is no template %s: %w", template, err), "name one of `e2b template list` with --template or E2B_TEMPLATE")
	case hasStatus(err, http.StatusBadRequest):
		return hint.With(err, "check --template, and that providers.e2b.gracePeriod and keepFor are within your plan's limit")
	case errors.As(err, new(*refusal)):
		return hint.With(err, "try again later")
	}
	return err
}

// prepare runs as root. HOME is the user's own under our name for it, since the template keeps its tools there.
// What the template has in the workspace is put aside, or it would come home as the run's work.
const prepare = `set -e
ids=$(id -u "$0"):$(id -g "$0")
home=$(while IFS=: read -r name _ _ _ _ dir _; do [ "$name" != "$0" ] || echo "$dir"; done </etc/passwd)
[ -z "$(ls -A "$1" 2>/dev/null)" ] || mv "$1" "$1.template"
mkdir -p "$1" "${home:=$2}" "${2%/*}" "${3%/*}"
[ -e "$2" ] || ln -s "$home" "$2"
chown "$ids" "$1" "$home"
echo "$ids" "$(uname -m)"`

// furnish returns the user, as uid:gid.
func (p *Provider) furnish(ctx context.Context, m *machine) (string, error) {
	if err := m.awaitHealth(ctx); err != nil {
		return "", err
	}
	said, err := m.run(ctx, "root", "/bin/sh", "-c", prepare, m.user, provider.WorkspaceDir, provider.HomeDir, provider.GuestPath)
	if err != nil {
		return "", hint.With(fmt.Errorf("prepare the sandbox for the user %s: %w", m.user, err), "check that the template has that user; --user names another")
	}
	user, arch, _ := strings.Cut(said, " ")
	file, err := p.options.Guests.Path(ctx, strings.NewReplacer("x86_64", "amd64", "aarch64", "arm64").Replace(arch))
	if err != nil {
		return "", err
	}
	guest, err := os.ReadFile(file)
	if err == nil {
		err = m.upload(ctx, provider.GuestPath, guest)
	}
	if err == nil {
		_, err = m.run(ctx, "root", "/bin/sh", "-c", `chmod 755 "$0" "${0%/*}" "${0%/*/*}"`, provider.GuestPath)
	}
	if err != nil {
		return "", fmt.Errorf("put the guest into the sandbox: %w", err)
	}
	return user, nil
}
