package docker

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"parallel-cc/internal/provider"
	"parallel-cc/internal/test/testrig"
)

// This test is not parallel, because its short timeout applies to every request, and a busy engine could exceed it.
func TestUnansweredCreateIsAdopted(t *testing.T) {
	for _, fault := range []testrig.Fault{testrig.FaultStall, testrig.FaultDropResponse} {
		// The first request creates the temporary container in which the image's files are read.
		host, _ := faultyEngine(t, "/containers/create", testrig.FaultNone, fault)
		p, log := newProvider(t, host, func(options *Options) { options.RequestTimeout = 10 * time.Second })
		spec := plainSpec(t)
		spec.Owner = string(spec.ID)
		instance, err := p.Create(t.Context(), spec)
		testrig.Must(t, err)
		testrig.Contains(t, log.String(), "but the container exists; using it")
		ownedByTest := "--filter=label=parallel-cc.owner=" + spec.Owner
		containers := testrig.Docker(t, testrig.EngineHost(t), "ps", "-aq", "--no-trunc", ownedByTest)
		testrig.Equal(t, "containers", containers, instance.Handle)
		testrig.Must(t, p.Destroy(t.Context(), spec.ID))
	}
}

func TestConnectionFaultIsNotCachedAsAMissingTmp(t *testing.T) {
	t.Parallel()
	// There is one more fault than a request has attempts, because net/http makes a retry of its own.
	host, _ := faultyEngine(t, "path=%2Ftmp", testrig.FaultReset, testrig.FaultReset, testrig.FaultReset, testrig.FaultReset)
	p, _ := newProvider(t, host)
	e, err := p.connector.connect(t.Context())
	testrig.Must(t, err)
	creator := containerCreator{engine: e, spec: plainSpec(t), state: &sandboxState{}, imageID: testrig.Image}
	cache := cacheDir(testrig.TempDir(t))

	readMore := newImageDirsReader(creator, cache, "id", nil).readFrom
	_, _ = loadImageFiles(t.Context(), creator, cache, "id", readMore)
	files, err := loadImageFiles(t.Context(), creator, cache, "id", readMore)
	testrig.Must(t, err)
	testrig.Equal(t, "lacks /tmp", files.LacksTmp, false)
}

func TestCreateUsesItsAssumptionsOnlyIfTheyHold(t *testing.T) {
	t.Parallel()
	var imageRequests, createRequests atomic.Int32
	engineHost := testrig.EngineHost(t)
	host := testrig.FaultyProxy(t, engineHost, func(request string) testrig.Fault {
		if strings.Contains(request, "/images/") {
			imageRequests.Add(1)
		}
		if strings.Contains(request, "/containers/create") {
			createRequests.Add(1)
		}
		return testrig.FaultNone
	})
	p, _ := newProvider(t, host)
	name := "assumed:" + string(provider.NewID())
	testrig.Docker(t, engineHost, "tag", testrig.Image, name)
	create := func() (applied provider.Applied, requests string, err error) {
		imageRequests.Store(0)
		createRequests.Store(0)
		spec := plainSpec(t)
		spec.Image = name
		spec.Pull = provider.PullNever
		instance, err := p.Create(t.Context(), spec)
		testrig.Must(t, p.Destroy(t.Context(), spec.ID))
		return instance.Applied, fmt.Sprintf("%d image, %d create", imageRequests.Load(), createRequests.Load()), err
	}
	first, _, err := create()
	testrig.Must(t, err)

	_, requests, err := create()
	testrig.Must(t, err)
	testrig.Equal(t, "requests when nothing has changed", requests, "0 image, 1 create")

	file := cacheDir(p.options.Dir).assumptions(strings.TrimPrefix(host, "unix://"), name)
	for what, spoil := range map[string]func(*assumptions){
		"the engine": func(a *assumptions) { a.Engine.Rootless = !a.Engine.Rootless },
		"the image":  func(a *assumptions) { a.ImageID = "sha256:" + strings.Repeat("0", 64) },
	} {
		assumed, isKnown := readAssumptions(file)
		testrig.Equal(t, "assumptions are stored", isKnown, true)
		isRootless := assumed.Engine.Rootless
		spoil(&assumed)
		assumed.write(file)
		applied, _, err := create()
		testrig.Must(t, err)
		testrig.Equal(t, "the user after a change of "+what, applied.User, first.User)
		testrig.Equal(t, "the image after a change of "+what, applied.Image, first.Image)
		corrected, _ := readAssumptions(file)
		testrig.Equal(t, "the stored engine is corrected", corrected.Engine.Rootless, isRootless)
	}

	testrig.Docker(t, engineHost, "rmi", name)
	_, _, err = create()
	testrig.Contains(t, messageAndHint(err), "does not have the image "+name)
}
