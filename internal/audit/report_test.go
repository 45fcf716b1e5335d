package audit

import (
	"strings"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

func TestAReportOfVersion1OpensWhole(t *testing.T) {
	t.Parallel()
	fixture := ModuleRoot(t) + "/testdata/formats/audit-v1.json"
	report, err := Load(fixture)
	Must(t, err)
	saved := TempDir(t) + "/audit.json"
	Must(t, report.Save(saved))
	Equal(t, "the report", Read(t, saved), strings.TrimSpace(Read(t, fixture)))
}

func TestAnUnreadableReportIsAnError(t *testing.T) {
	t.Parallel()
	file := TempDir(t) + "/audit.json"
	for content, want := range map[string]string{
		"{": "damaged", "{}": "damaged", `{"version":2,"files":1}`: "newer version",
	} {
		Write(t, file, content)
		_, err := Load(file)
		if err == nil {
			t.Fatalf("%s was accepted", content)
		}
		Contains(t, err.Error(), want)
	}
}
