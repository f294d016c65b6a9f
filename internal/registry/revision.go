package registry

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"
)

// maxHistory is how many versions a revision names, its own included.
const maxHistory = 1000

// revision is a document with its descent, by which a later document is told
// from one that was written after Redis lost some. It is immutable. The zero
// value is that of an empty storage.
type revision struct {
	document []byte
	// history holds the versions whose changes the document has, in rising order.
	history []uint64
}

// newRevision takes its version from the clock, so that none that Redis lost is given out again.
func newRevision(document []byte, ancestors ...[]uint64) *revision {
	history := slices.Concat(ancestors...)
	slices.Sort(history)
	r := &revision{document, slices.Compact(history)}
	r.history = append(r.history, max(r.version()+1, uint64(time.Now().UnixMicro())))
	r.history = r.history[max(0, len(r.history)-maxHistory):]
	return r
}

// parseRevision reads the fields of the hash in Redis.
func parseRevision(fields map[string]string) (*revision, error) {
	if len(fields) == 0 {
		return &revision{}, nil
	}
	r := &revision{document: []byte(fields["document"])}
	err := json.Unmarshal([]byte(fields["history"]), &r.history)
	if err != nil || fields["sha256"] != r.checksum() || fields["version"] != strconv.FormatUint(r.version(), 10) {
		return nil, damaged(errors.New("its checksum does not match"))
	}
	return r, nil
}

func (r *revision) version() uint64 {
	if len(r.history) == 0 {
		return 0
	}
	return r.history[len(r.history)-1]
}

func (r *revision) historyText() []byte {
	text, _ := json.Marshal(r.history) // Numbers always encode.
	return text
}

func (r *revision) checksum() string {
	return fmt.Sprintf("%x", sha256.Sum256(append(r.historyText(), r.document...)))
}

// follows reports whether r has the changes of old. It is taken to have those from before its history.
func (r *revision) follows(old *revision) bool {
	version := old.version()
	return version == 0 || slices.Contains(r.history, version) || len(r.history) == maxHistory && version < r.history[0]
}

// merge returns a revision with the entries of both. Of two with one ID or name, the later revision's stays.
func (r *revision) merge(other *revision) (*revision, error) {
	if other.version() > r.version() {
		r, other = other, r
	}
	state, err := parse(r.document)
	if err != nil {
		return nil, err
	}
	earlier, err := parse(other.document)
	if err != nil {
		return nil, err
	}
	for _, c := range earlier.Clusters {
		if state.cluster(c.Name) < 0 {
			state.Clusters = append(state.Clusters, c)
		}
	}
	for _, g := range earlier.Groups {
		if !slices.ContainsFunc(state.Groups, func(kept *Group) bool { return kept.ID == g.ID || kept.Name == g.Name }) {
			state.Groups = append(state.Groups, g)
		}
	}
	document, err := state.encode()
	return newRevision(document, r.history, other.history), err
}
