package agent

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

func TestHomeFilesApproveTheKeyAndDenyServerTools(t *testing.T) {
	t.Parallel()
	for _, serverTools := range []bool{false, true} {
		files := HomeFiles("placeholder-01234567890123456789", serverTools, "/workspace")
		for _, file := range files {
			Equal(t, "whether "+file.Name+" is JSON", json.Valid([]byte(file.Content)), true)
			top, _, _ := strings.Cut(file.Name, "/")
			Equal(t, "whether HomePaths covers "+file.Name, slices.Contains(HomePaths(), top), true)
		}
		Contains(t, files[0].Content, `"approved":["01234567890123456789"]`)
		Equal(t, "whether search is denied", strings.Contains(files[1].Content, "WebSearch"), !serverTools)
	}
}

func TestOverridingSettingsAreFoundByTheirKeys(t *testing.T) {
	t.Parallel()
	checkout := t.TempDir()
	Equal(t, "files in an empty checkout", len(OverridingSettings(checkout)), 0)
	local := filepath.Join(checkout, configDir, "settings.local.json")
	Write(t, local, `{"env": {"ANTHROPIC_BASE_URL" : "elsewhere"}}`)
	Write(t, filepath.Join(checkout, configDir, "settings.json"), `{"note": "ANTHROPIC_API_KEY"}`)
	Equal(t, "the files", strings.Join(OverridingSettings(checkout), " "), local)
}
