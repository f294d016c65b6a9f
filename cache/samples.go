package cache

import (
	"cmp"
	"slices"
	"sync"
	"time"
)

// SamplesState says how the last poll of a cluster's metrics API went.
type SamplesState uint8

// The states of a poll.
const (
	// SamplesPending means that no poll has finished yet.
	SamplesPending SamplesState = iota
	SamplesFresh
	// SamplesStale means that the last poll got no answer, and these are older.
	SamplesStale
	// SamplesUnavailable means that the cluster answered that it has none to give.
	SamplesUnavailable
)

// Sample is one pod's or node's measured usage.
type Sample struct {
	Key
	// At is when it was measured, in Unix seconds.
	At int64
	// Used is a pod's sum over its containers.
	Used       Amount
	Containers []ContainerSample
}

// ContainerSample is one container's measured usage.
type ContainerSample struct {
	Name string
	Used Amount
}

// Samples is the immutable result of one poll. The zero value is pending.
type Samples struct {
	State SamplesState
	// Message is why the state is not SamplesFresh.
	Message string
	// At is the time of the newest sample.
	At time.Time

	byKey map[Key]*Sample
	// ranked is indexed by metric, then by whether the order descends.
	ranked [2][2]func() []*Sample
}

// NewSamples returns the result of a successful poll. It takes all over.
func NewSamples(all []Sample) *Samples {
	s := &Samples{State: SamplesFresh, byKey: make(map[Key]*Sample, len(all))}
	for i := range all {
		s.byKey[all[i].Key] = &all[i]
		if at := time.Unix(all[i].At, 0); at.After(s.At) {
			s.At = at
		}
	}
	byKey := s.byKey
	for _, metric := range []Metric{CPU, Memory} {
		s.ranked[metric][0] = sync.OnceValue(func() []*Sample { return rankSamples(byKey, metric, 1) })
		s.ranked[metric][1] = sync.OnceValue(func() []*Sample { return rankSamples(byKey, metric, -1) })
		// Heaviest first is the order that dashboards ask for, so no query should wait for it.
		s.Ranked(metric, true)
	}
	return s
}

func rankSamples(byKey map[Key]*Sample, metric Metric, sign int) []*Sample {
	ranked := make([]*Sample, 0, len(byKey))
	for _, sample := range byKey {
		ranked = append(ranked, sample)
	}
	slices.SortFunc(ranked, func(a, b *Sample) int {
		if c := cmp.Compare(a.Used[metric].Float(), b.Used[metric].Float()); c != 0 {
			return sign * c
		}
		return a.Compare(b.Key)
	})
	return ranked
}

// Outdated returns the same samples, marked stale for this reason. Where
// there never were any, they are unavailable instead.
func (s *Samples) Outdated(reason string) *Samples {
	stale := *s
	stale.State, stale.Message = SamplesStale, reason
	if s.byKey == nil {
		stale.State = SamplesUnavailable
	}
	return &stale
}

// Of returns r's sample, or nil. Samples carry no UID, so one from before r
// was created belongs to an earlier holder of its name.
func (s *Samples) Of(r *Record) *Sample {
	sample := s.byKey[*r.Key]
	if sample == nil || sample.At < r.Created || r.Activity == Finished {
		return nil
	}
	return sample
}

// Ranked returns all samples ordered by one metric, with ties in key order
// either way. The caller must not change the slice.
func (s *Samples) Ranked(metric Metric, descending bool) []*Sample {
	switch {
	case s.byKey == nil:
		return nil
	case descending:
		return s.ranked[metric][1]()
	default:
		return s.ranked[metric][0]()
	}
}
