// Package duration parses the durations that people write in settings and queries.
package duration

import (
	"fmt"
	"time"

	"github.com/prometheus/common/model"
)

// Parse accepts Go's syntax, such as "1.5h", and Prometheus's, which has days and weeks, such as "1d12h".
func Parse(text string) (time.Duration, error) {
	d, err := time.ParseDuration(text)
	if err == nil {
		return d, nil
	}
	days, err := model.ParseDuration(text)
	if err != nil {
		return 0, fmt.Errorf("want a duration such as 30s, 1h30m or 7d, got %.40q", text)
	}
	return time.Duration(days), nil
}
