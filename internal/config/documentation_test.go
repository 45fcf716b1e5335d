package config_test

import (
	"strings"
	"testing"

	"parallel-cc/internal/config"
	"parallel-cc/internal/test/testrig"
)

func TestEverySettingIsDocumented(t *testing.T) {
	t.Parallel()
	for _, setting := range realSchema().Documentation() {
		if !strings.HasSuffix(setting.Description, ".") {
			t.Errorf("%s needs a Doc that is made of full sentences", setting.Key)
		}
	}
	wrong := config.KeysWithWrongTrustText(realSchema())
	testrig.Equal(t, "keys whose TrustWhen does not fit NeedsTrust", strings.Join(wrong, " "), "")
}
