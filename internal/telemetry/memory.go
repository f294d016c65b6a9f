package telemetry

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/fleetgraph/fleetgraph/internal/memory"
)

func memoryCollectors(budget *memory.Budget) []prometheus.Collector {
	gauge := func(name, help string, pick func(memory.Usage) int64) prometheus.Collector {
		return prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, func() float64 { return float64(pick(budget.Usage())) })
	}
	return []prometheus.Collector{
		gauge("fleetgraph_memory_share_bytes", "Memory that operations may reserve, and streams as well.",
			func(u memory.Usage) int64 { return u.Share }),
		gauge("fleetgraph_memory_operations_bytes", "Memory reserved by requests, operations and unsent answers.",
			func(u memory.Usage) int64 { return u.Operations }),
		gauge("fleetgraph_memory_streams_bytes", "Memory reserved by streams and sockets.",
			func(u memory.Usage) int64 { return u.Streams }),
	}
}
