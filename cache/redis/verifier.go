package redis

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"log/slog"
	"sync"
	"time"

	goredis "github.com/redis/go-redis/v9"
)

const (
	// reportFormat is separate from the cache's version, because replicas of all versions share the registry and the history.
	reportFormat = 1
	// reportInterval is how often a replica renews its identity report, and reportTTL how long that lasts.
	reportInterval, reportTTL = time.Second, 5 * time.Second
	// conflictInterval is the interval of reports and probes while two reports disagree.
	conflictInterval = 250 * time.Millisecond
	// conflictPeriod is how long that interval is used. A replica that cannot reach a rebuilt cluster may disagree for hours.
	conflictPeriod = 10 * time.Second
)

var (
	//go:embed report.lua
	reportSource string
	reportScript = goredis.NewScript(reportSource)
)

// Verifier checks that all replicas find the same cluster at one address. It probes the cluster, reports
// its identity in Redis and compares the other replicas' reports. [Client.CheckClusterMembership] has the result.
type Verifier struct {
	*prober
	membership *membership
	key        string
	log        *slog.Logger
	// provisional is set from [Client.Join] until [Client.Verifier] hands it out.
	provisional bool

	detector conflictDetector
	// conflictSince is when the reports began to disagree, or zero while they agree.
	conflictSince time.Time
	// decided is closed once sharing is allowed or excluded, or Redis has failed.
	decided     chan struct{}
	markDecided func()
}

func newVerifier(m *membership, endpoint Endpoint, log *slog.Logger) *Verifier {
	v := &Verifier{
		membership: m, prober: newProber(endpoint), key: m.client.Key(reportFormat, ClusterTag(endpoint.Name, endpoint.Server), "claims"),
		log: log.With("cluster", endpoint.Name), decided: make(chan struct{}),
	}
	v.markDecided = sync.OnceFunc(func() { close(v.decided) })
	return v
}

// Run probes the cluster and renews the report until ctx ends.
func (v *Verifier) Run(ctx context.Context) {
	var probing sync.WaitGroup
	defer probing.Wait()
	probing.Go(func() { v.run(ctx) })
	for {
		pause := v.verify(ctx)
		select {
		case <-ctx.Done():
			return
		case <-v.probed:
		case <-time.After(pause):
		}
	}
}

// AwaitResult starts the probes, and waits a few seconds at most for the first one and for a result.
func (v *Verifier) AwaitResult(ctx context.Context) {
	v.Refresh(probeInterval)
	await(ctx, v.firstDone, firstProbeTimeout)
	await(ctx, v.decided, Timeout)
}

func await(ctx context.Context, done <-chan struct{}, limit time.Duration) {
	select {
	case <-done:
	case <-ctx.Done():
	case <-time.After(limit):
	}
}

// verify renews the report, records the result, and returns the delay until the next call.
func (v *Verifier) verify(ctx context.Context) time.Duration {
	probe := v.Status()
	own, others, err := v.exchange(ctx, probe)
	switch {
	case ctx.Err() != nil:
		return 0
	case err != nil:
		v.membership.recordFailure(v, err)
		v.markDecided()
		return reportInterval
	case len(others) > 0 && !probe.attempted():
		v.Refresh(probeInterval)
		return conflictInterval
	}
	conflicting, result := v.detector.evaluate(own, others)
	v.conflicting.Store(conflicting && v.detector.excludedBy == 0)
	if v.membership.record(v, result) {
		v.logResult(result)
	}
	if len(v.detector.conflicts) == 0 || v.detector.excludedBy != 0 {
		v.markDecided()
	}
	switch {
	case !conflicting:
		v.conflictSince = time.Time{}
	case v.conflictSince.IsZero():
		v.conflictSince = time.Now()
	}
	if conflicting && v.detector.excludedBy == 0 && time.Since(v.conflictSince) < conflictPeriod {
		v.Refresh(conflictInterval)
		return conflictInterval
	}
	return reportInterval
}

func (v *Verifier) logResult(result error) {
	switch {
	case v.detector.excludedBy != 0:
		v.log.Error("another fleet uses this Redis and prefix, and has a different cluster of this name and URL; " +
			"this gateway shares no cache, history or registry until it is restarted with a --redis-prefix of its own")
	case result != nil:
		v.log.Info("another gateway on this Redis finds a different cluster at this name and URL; checking whether it was rebuilt, or there are two fleets")
	}
}

// exchange stores this replica's report, if it may, and returns it with the others by replica ID.
func (v *Verifier) exchange(ctx context.Context, probe ProbeStatus) (own identityReport, others map[string]identityReport, err error) {
	since, err := v.membership.since(ctx)
	if err != nil {
		return identityReport{}, nil, err
	}
	v.detector.since = cmp.Or(v.detector.since, since)
	own = identityReport{probe.Origin, v.detector.since, probe.confirmations}
	var text []byte
	if v.membership.mayReport() {
		text, _ = json.Marshal(own) // Strings and numbers always encode.
	}
	others, err = v.store(ctx, text)
	return own, others, err
}

func (v *Verifier) store(ctx context.Context, text []byte) (map[string]identityReport, error) {
	reply, err := WithTimeout(ctx, func(ctx context.Context) ([]string, error) {
		return reportScript.Run(ctx, v.membership.client, []string{v.key}, v.membership.id, text, reportTTL.Milliseconds()).StringSlice()
	})
	if err != nil {
		return nil, err
	}
	others := map[string]identityReport{}
	for i := 0; i+1 < len(reply); i += 2 {
		var other identityReport
		if err := json.Unmarshal([]byte(reply[i+1]), &other); err != nil {
			return nil, fmt.Errorf("an identity report in %s: %w", v.key, err)
		}
		others[reply[i]] = other
	}
	return others, nil
}

// Withdraw deletes this replica's report. If that fails, the report expires.
func (v *Verifier) Withdraw(ctx context.Context) { _, _ = v.store(ctx, nil) }
