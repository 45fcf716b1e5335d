package docker

import (
	"testing"
	"time"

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
	creator := containerCreator{engine: e, spec: plainSpec(t), state: &sandboxState{}}
	cache := cacheDir(testrig.TempDir(t))

	readMore := newImageDirsReader(creator, cache, "id", nil).readFrom
	_, _ = loadImageFiles(t.Context(), creator, cache, "id", readMore)
	files, err := loadImageFiles(t.Context(), creator, cache, "id", readMore)
	testrig.Must(t, err)
	testrig.Equal(t, "lacks /tmp", files.LacksTmp, false)
}
