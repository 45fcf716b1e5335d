package docker

import (
	"testing"

	"parallel-cc/internal/provider"
	"parallel-cc/internal/test/testrig"
)

func defaultLimits() provider.Limits {
	return provider.Limits{
		Memory: provider.Limit[int64]{Value: 4 << 30},
		CPUs:   provider.Limit[float64]{Value: 2},
		Pids:   provider.Limit[int64]{Value: 4096},
	}
}

func TestOnlyADefaultLimitIsDroppedOrLowered(t *testing.T) {
	t.Parallel()
	weak := engineInfo{CPUs: 1, Enforces: enforcedLimits{CPU: true}}
	fitted, warning, err := fitLimits(weak, defaultLimits())
	testrig.Must(t, err)
	testrig.Equal(t, "limits", fitted, provider.Limits{CPUs: provider.Limit[float64]{Value: 1}})
	testrig.Contains(t, warning, "(memory, process)")

	for want, require := range map[string]func(*provider.Limits){
		"memory limit":  func(l *provider.Limits) { l.Memory.Required = true },
		"process limit": func(l *provider.Limits) { l.Pids.Required = true },
		"--cpus 1":      func(l *provider.Limits) { l.CPUs.Required = true },
	} {
		limits := defaultLimits()
		require(&limits)
		_, _, err := fitLimits(weak, limits)
		testrig.Contains(t, messageAndHint(err), want)
	}
}
