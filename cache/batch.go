package cache

import (
	"sync"
	"time"
)

// batchWindow is the least time between two snapshots that [Writer.CommitSoon] publishes. Each snapshot
// copies the list of clusters and wakes the streams, so batching makes a busy fleet cheaper.
const batchWindow = 10 * time.Millisecond

// batch is the writers whose edits wait for the next snapshot.
type batch struct {
	mu sync.Mutex
	// waiting is not empty exactly while a timer is set.
	waiting     []*Writer
	publishedAt time.Time
}

// CommitSoon commits at once if the fleet has been quiet, and else within
// a few milliseconds, together with the edits that follow in any cluster.
func (w *Writer) CommitSoon() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.dirty && !w.commitQueued.Load() && !w.store.joinBatch(w) {
		w.commit()
	}
}

// joinBatch adds a writer to the next batch, and reports whether it did. It does not if a snapshot is due now.
func (s *Store) joinBatch(w *Writer) bool {
	b := &s.batch
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.waiting) == 0 {
		wait := batchWindow - time.Since(b.publishedAt)
		if wait <= 0 {
			b.publishedAt = time.Now()
			return false
		}
		time.AfterFunc(wait, s.publishBatch)
	}
	b.waiting = append(b.waiting, w)
	w.commitQueued.Store(true)
	return true
}

// publishBatch commits the waiting writers in one snapshot.
func (s *Store) publishBatch() {
	b := &s.batch
	b.mu.Lock()
	waiting := b.waiting
	b.waiting, b.publishedAt = make([]*Writer, 0, len(waiting)), time.Now()
	b.mu.Unlock()

	drafts := make([]draft, 0, len(waiting))
	for _, w := range waiting {
		w.commitQueued.Store(false)
		if !w.mu.TryLock() {
			// It may be in a long edit, for which no other cluster must wait.
			go w.Commit()
			continue
		}
		// The lock is kept until the draft is published, or a later commit could overtake it.
		defer w.mu.Unlock()
		if w.dirty {
			drafts = append(drafts, w.seal())
		}
	}
	s.commit(drafts...)
}
