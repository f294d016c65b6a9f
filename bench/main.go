// Command bench measures the gateway on real API servers, and prints each figure beside a baseline from the
// same run, as Markdown. docs/performance.md gives the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"k8s.io/klog/v2"
)

// config sizes a run.
type config struct {
	gateway string
	// pods is the size of the fleet, over clusters.
	pods, clusters int
	// subscribers is the crowd whose watches and processor time are counted. A fifth of it measures delay.
	subscribers int
	// operations is the number of distinct operations among those who measure delay, and the small crowd.
	operations int
	// writes is the number of changes in each measurement of streams.
	writes int
}

// part is a group of measurements that share their clusters.
type part struct {
	name    string
	measure func(context.Context, config) ([]row, error)
}

var parts = []part{{"fleet", measureFleet}, {"unique", measureUnique}, {"streams", measureStreams}, {"access", measureAccess}}

func main() {
	log.SetFlags(log.Ltime)
	// Informers complain when they are stopped.
	klog.SetLogger(klog.Logger{})
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	var cfg config
	flag.StringVar(&cfg.gateway, "gateway", "bin/fleetgraph", "the binary to measure")
	flag.IntVar(&cfg.pods, "pods", 10_000, "pods in the fleet")
	flag.IntVar(&cfg.clusters, "clusters", 3, "clusters in the fleet")
	flag.IntVar(&cfg.subscribers, "subscribers", 5_000, "subscribers in the large crowd; a fifth as many measure delay")
	flag.IntVar(&cfg.operations, "operations", 50, "distinct operations that measure delay, and subscribers in the small crowd")
	flag.IntVar(&cfg.writes, "writes", 1_000, "changes in each measurement of streams, at 100 a second")
	only := flag.String("only", "", "run one part: fleet, unique, streams or access")
	flag.Parse()
	chosen := slices.DeleteFunc(slices.Clone(parts), func(p part) bool { return *only != "" && p.name != *only })
	if len(chosen) == 0 {
		return fmt.Errorf("-only: no part is called %q", *only)
	}
	if err := cfg.check(); err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	rows, err := measure(ctx, cfg, chosen)
	fmt.Print(markdown(rows), "\n", machine(), "\n")
	return err
}

func (c config) check() error {
	switch {
	case min(c.clusters, c.operations, c.writes) < 1:
		return errors.New("-clusters, -operations and -writes must be positive")
	case c.pods < replicas*c.clusters || c.pods%replicas != 0:
		return fmt.Errorf("-pods must be a multiple of %d, and at least that for each cluster", replicas)
	case c.subscribers < 5*c.operations:
		return errors.New("-subscribers must be at least five times -operations")
	}
	_, err := os.Stat(c.gateway)
	return err
}

// measure runs the parts one by one, since they would compete for processors. One that fails does not stop the others.
func measure(ctx context.Context, cfg config, chosen []part) (rows []row, failed error) {
	for _, p := range chosen {
		more, err := p.measure(ctx, cfg)
		if rows = append(rows, more...); err != nil {
			failed = errors.Join(failed, fmt.Errorf("%s: %w", p.name, err))
		}
	}
	return rows, failed
}

// patience bounds every wait.
const patience = 2 * time.Minute

// await repeats check until it returns nil. Out of patience, it returns the last error.
func await(ctx context.Context, check func() error) error {
	deadline := time.After(patience)
	for {
		err := check()
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-deadline:
			return err
		case <-time.After(250 * time.Millisecond):
		}
	}
}
