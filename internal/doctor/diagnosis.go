package doctor

import "parallel-cc/internal/provider"

// SystemSection is the section of the checks that belong to no provider. Any other section has a provider's name.
const SystemSection = "system"

// Finding is a check, and the section that it belongs to.
type Finding struct {
	Section string `json:"section"`
	provider.Check
}

// Diagnosis holds every finding.
type Diagnosis struct {
	// Provider is the name of the provider that a run would use. It is empty if a run could not choose one.
	Provider string
	Findings []Finding
}

// Problem returns the first finding that keeps the chosen provider from running a sandbox.
func (d Diagnosis) Problem() (Finding, bool) {
	for _, f := range d.Findings {
		if f.Status == provider.Fail && (f.Section == SystemSection || f.Section == d.Provider) {
			return f, true
		}
	}
	return Finding{}, false
}

func (d *Diagnosis) add(section string, checks ...provider.Check) {
	for _, check := range checks {
		d.Findings = append(d.Findings, Finding{Section: section, Check: check})
	}
}

func passed(name, detail string) provider.Check {
	return provider.Check{Name: name, Status: provider.OK, Detail: detail}
}

func info(name, detail string) provider.Check {
	return provider.Check{Name: name, Status: provider.Info, Detail: detail}
}

func warning(name, detail, remedy string) provider.Check {
	return provider.Check{Name: name, Status: provider.Warn, Detail: detail, Remedy: remedy}
}

func failure(name, detail, remedy string) provider.Check {
	return provider.Check{Name: name, Status: provider.Fail, Detail: detail, Remedy: remedy}
}
