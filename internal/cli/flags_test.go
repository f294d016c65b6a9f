package cli

import (
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
)

func TestEveryDurationFlagTakesDays(t *testing.T) {
	checked := 0
	for _, cmd := range newRootCommand("").Commands() {
		cmd.Flags().VisitAll(func(flag *pflag.Flag) {
			if !strings.EqualFold(flag.Value.Type(), "duration") {
				return
			}
			checked++
			assert.NoError(t, flag.Value.Set("2d"), "%s --%s: declare it with config.DurationVar", cmd.Name(), flag.Name)
			assert.Equal(t, "48h0m0s", flag.Value.String(), "%s --%s", cmd.Name(), flag.Name)
		})
	}
	assert.GreaterOrEqual(t, checked, 5)
}
