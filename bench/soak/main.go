// Command soak runs the gateway against a simulated fleet, with churn, clusters flapping and subscribers
// coming and going. It fails unless memory and goroutines stay flat and the final state is the source's.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/fleetgraph/fleetgraph/lab/sim"
)

// patience bounds each wait for the gateway to settle. It needs 45 s to notice a websocket that has vanished.
const patience = 2 * time.Minute

type config struct {
	gateway                     string
	duration                    time.Duration
	clusters, pods, subscribers int
	churn                       float64
}

func main() {
	var cfg config
	flag.StringVar(&cfg.gateway, "gateway", "bin/fleetgraph", "path of the fleetgraph binary")
	flag.DurationVar(&cfg.duration, "duration", 20*time.Minute, "how long the load lasts, at least")
	flag.IntVar(&cfg.clusters, "clusters", 10, "number of clusters")
	flag.IntVar(&cfg.pods, "pods", 20_000, "number of pods in the whole fleet, up to the 250,000 that a subscription follows")
	flag.IntVar(&cfg.subscribers, "subscribers", 40, "number of short-lived subscribers at any time")
	flag.Float64Var(&cfg.churn, "churn", 1000, "changes a second in the whole fleet")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	r, err := soak(ctx, cfg)
	stop()
	if r != nil {
		err = errors.Join(err, r.print(os.Stdout))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "soak:", err)
		os.Exit(1)
	}
}

// run is one soak.
type run struct {
	config
	fleet   *sim.Fleet
	gateway *gateway
	report  report
	// vanished holds the websockets whose clients went silent. Only the gateway may drop them.
	vanished struct {
		sync.Mutex
		streams []*stream
	}
}

// soak returns a report if the load began, even with an error.
func soak(ctx context.Context, cfg config) (*report, error) {
	if cfg.duration < time.Second || cfg.subscribers < 0 || cfg.clusters < 1 || cfg.pods < cfg.clusters {
		return nil, errors.New("it needs a duration of 1s or more, a cluster, a pod for each cluster, and zero or more subscribers")
	}
	// The longer outages outlast this history, so the gateway cannot always resume.
	history := max(1000, int(cfg.churn*longestOutage.Seconds()/2)/cfg.clusters)
	fleet, err := sim.Start(sim.Options{Clusters: cfg.clusters, Pods: cfg.pods, Churn: cfg.churn, History: history})
	if err != nil {
		return nil, err
	}
	defer fleet.Close()
	g, err := startGateway(ctx, cfg.gateway, fleet)
	if err != nil {
		return nil, err
	}
	defer g.stop()
	r := &run{config: cfg, fleet: fleet, gateway: g}
	if err := r.execute(ctx); err != nil {
		return &r.report, fmt.Errorf("%w\nthe gateway's log ends:\n%s", err, g.Tail())
	}
	return &r.report, nil
}

func (r *run) execute(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer func() {
		for _, s := range r.vanished.streams {
			s.drop()
		}
	}()
	verifiers := []*verifier{r.verifier(ctx, overSocket), r.verifier(ctx, overSSE)}
	if err := r.settle(ctx, verifiers); err != nil {
		return fmt.Errorf("before the load: %w", err)
	}
	before, err := r.gateway.restingGoroutines(ctx)
	if err != nil {
		return err
	}
	r.fleet.SetChurn(r.churn)
	start := r.fleet.Changes()
	if err := r.load(ctx); err != nil {
		return err
	}
	r.report.changes = r.fleet.Changes() - start
	if err := r.settle(ctx, verifiers); err != nil {
		return fmt.Errorf("after the load: %w", err)
	}
	r.report.equal = true
	r.report.before = before
	return eventually(ctx, func() (err error) {
		r.report.after, err = r.gateway.restingGoroutines(ctx)
		if err == nil && r.report.after > before+spareGoroutines {
			err = fmt.Errorf("%.0f goroutines remain at rest, from %.0f before the load", r.report.after, before)
		}
		return err
	})
}

// load runs everything at once for the duration, or until something fails.
func (r *run) load(parent context.Context) error {
	ctx, stop := context.WithCancel(parent)
	defer stop()
	group, ctx := errgroup.WithContext(ctx)
	repeat := func(step func(context.Context) error) {
		group.Go(func() error {
			for {
				// What the end of the load interrupts has not failed.
				if err := step(ctx); ctx.Err() != nil {
					return nil //nolint:nilerr // As above.
				} else if err != nil {
					return err
				}
			}
		})
	}
	repeat(r.flap)
	repeat(r.ask)
	for range r.subscribers {
		repeat(r.visit)
	}
	group.Go(func() error {
		defer stop()
		return r.sample(ctx)
	})
	return errors.Join(group.Wait(), parent.Err())
}

func (r *run) sample(ctx context.Context) error {
	start := time.Now()
	for i := range time.Duration(sampleCount) {
		sleep(ctx, time.Until(start.Add(r.duration*(i+1)/sampleCount)))
		s, err := r.gateway.sample(ctx)
		if err != nil {
			return err
		}
		s.at = time.Since(start)
		r.report.samples = append(r.report.samples, s)
	}
	return nil
}

const longestOutage = 30 * time.Second

// flap takes one cluster away for a while.
func (r *run) flap(ctx context.Context) error {
	cluster, longest := rand.N(r.clusters), min(longestOutage, r.duration/8)
	r.fleet.SetReachable(cluster, false)
	r.report.outages.Add(1)
	sleep(ctx, rand.N(longest))
	r.fleet.SetReachable(cluster, true)
	sleep(ctx, rand.N(longest/3))
	return nil
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}

// eventually repeats check until it passes, and returns its last error once out of patience.
func eventually(ctx context.Context, check func() error) error {
	for deadline := time.Now().Add(patience); ; sleep(ctx, time.Second) {
		if err := check(); err == nil || ctx.Err() != nil || time.Now().After(deadline) {
			return err
		}
	}
}
