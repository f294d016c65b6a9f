package memory

import (
	"os"
	"runtime/debug"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// usable is the part of a cgroup's or the machine's memory that Go may manage.
// The rest is for the program's code, and the kernel's buffers for its sockets.
const usable = 0.9

// Limit is the memory that the process may use.
type Limit struct {
	Bytes int64
	// Source is "GOMEMLIMIT", "cgroup" or "machine", and empty if none is known.
	Source string
}

// source is one place that a limit can come from.
type source struct {
	name string
	read memlimit.Provider
}

// SetLimit returns the least of GOMEMLIMIT, 90% of the cgroup's limit and 90% of
// the machine's memory. Unless GOMEMLIMIT is "off", it has the garbage collector
// aim a sixteenth below that, since a large response is allocated in one piece
// and cannot wait for a collection. Call it only once.
func SetLimit() Limit {
	limit := least(
		source{"GOMEMLIMIT", memlimit.Limit(uint64(debug.SetMemoryLimit(-1)))},
		source{"cgroup", memlimit.ApplyRatio(memlimit.FromCgroup, usable)},
		source{"machine", memlimit.ApplyRatio(memlimit.FromSystem, usable)},
	)
	if os.Getenv("GOMEMLIMIT") != "off" {
		debug.SetMemoryLimit(limit.Bytes - limit.Bytes/16)
	}
	return limit
}

// least skips a source that fails, as the cgroup's does where there is none.
func least(sources ...source) Limit {
	limit := Limit{Bytes: Unlimited}
	for _, s := range sources {
		bytes, err := s.read()
		if err == nil && bytes < uint64(limit.Bytes) {
			limit = Limit{Bytes: int64(bytes), Source: s.name}
		}
	}
	return limit
}
