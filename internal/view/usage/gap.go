package usage

import (
	"strings"

	"github.com/fleetgraph/fleetgraph/internal/view"
)

// Gap returns why one of some figures is null or partial for lack of rights or of synced objects, or nil.
// A sample that the metrics API does not have is no gap.
func (g Gauge) Gap(figures ...GaugeValue) *view.Gap {
	const hidden = "you may not read its metrics"
	for _, figure := range figures {
		s := g.usage.sumOf(figure)
		if gap := view.FirstMissing(s.gaps); gap != nil {
			return gap
		}
		if strings.HasSuffix(s.unavailable, hidden) {
			return &view.Gap{Reason: view.GapForbidden, Message: hidden}
		}
	}
	return nil
}
