package history

import (
	"fmt"
	"strings"
	"time"

	"github.com/fleetgraph/fleetgraph/internal/duration"
)

const (
	// maxPoints is the most points that a window has.
	maxPoints = 1000
	// defaultPoints is the most that it has where no step is given.
	defaultPoints = 300
)

// ErrTooManyPoints is wrapped by the error for a window of too many points.
var ErrTooManyPoints = fmt.Errorf("a history has at most %d points", maxPoints)

// Window is a run of one tier's buckets that ends with the current one, and how it is cut into points.
type Window struct {
	tier int
	// from, to and step are in seconds.
	from, to, step int64
}

// Window checks a range and a step, such as "24h" and "5m", of which either
// may be nil. Its errors are for the person who wrote them.
func (b *History) Window(rangeText, stepText *string) (Window, error) {
	length, err := parseDuration("range", rangeText, min(DefaultRetention, b.retention))
	if err != nil {
		return Window{}, err
	}
	if length > b.retention {
		return Window{}, fmt.Errorf("range is %s, but the gateway keeps %s of history (--history)", format(length), format(b.retention))
	}
	var w Window
	for length > seconds(tiers[w.tier].reach) {
		w.tier++
	}
	width := seconds(tiers[w.tier].width)
	length = roundUp(length, width)
	step, err := parseDuration("step", stepText, roundUp(length/defaultPoints, width))
	if err != nil {
		return Window{}, err
	}
	if step%width != 0 {
		return Window{}, fmt.Errorf("step is %s, but must be a multiple of %s for a range of %s", format(step), format(width), format(length))
	}
	_, w.to = b.span(tiers[w.tier])
	w.from, w.step = w.to-int64(length/time.Second), int64(min(step, length)/time.Second)
	if w.Points() > maxPoints {
		return Window{}, fmt.Errorf("%w, and this has %d: take a longer step or a shorter range", ErrTooManyPoints, w.Points())
	}
	return w, nil
}

// Points returns the number of points.
func (w Window) Points() int { return int(roundUp(w.to-w.from, w.step) / w.step) }

// Buckets returns the number of buckets.
func (w Window) Buckets() int { return int((w.to - w.from) / tiers[w.tier].width) }

func seconds(n int64) time.Duration { return time.Duration(n) * time.Second }

func parseDuration(name string, text *string, otherwise time.Duration) (time.Duration, error) {
	if text == nil {
		return otherwise, nil
	}
	d, err := duration.Parse(*text)
	if err != nil || d <= 0 {
		return 0, fmt.Errorf(`%s: %.40q is not a positive duration, such as "7d", "5m" or "1h30m"`, name, *text)
	}
	return d, nil
}

// format writes a duration as people do, without the zeros at its end.
func format(d time.Duration) string {
	text := d.String()
	if d%time.Minute == 0 {
		text = strings.TrimSuffix(text, "0s")
	}
	if d%time.Hour == 0 {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}
