package usage

import (
	"testing"
	"time"
)

func TestBigClustersAndFleetsArePolledLessOften(t *testing.T) {
	for size, seconds := range map[[2]int]time.Duration{
		{0, 0}: 15, {10_000, 300_000}: 15, {20_000, 20_000}: 30, {150_000, 150_000}: 60, {100, 900_000}: 45, {20_000, 5_000_000}: 60,
	} {
		if got := stretch(15*time.Second, size[0], size[1]); got != seconds*time.Second {
			t.Errorf("%d samples of %d pods: got %s, want %d s", size[0], size[1], got, int(seconds))
		}
	}
}
