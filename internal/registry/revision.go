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

// revision is a document with its ancestry, which distinguishes a later document
// from one that was written after Redis lost some. It is immutable. The zero
// value is that of an empty storage.
type revision struct {
	document []byte
	// history holds the versions whose changes the document has, in rising order.
	history []uint64
	// stamps has the versions of each of the document's entries, by ID.
	stamps map[string]stamp
}

// newRevision takes its version from the clock, so that none that Redis lost is given out again.
func newRevision(document []byte, parents ...*revision) (*revision, error) {
	var history []uint64
	for _, parent := range parents {
		history = append(history, parent.history...)
	}
	slices.Sort(history)
	r := &revision{document: document, history: slices.Compact(history)}
	r.history = append(r.history, max(r.version()+1, uint64(time.Now().UnixMicro())))
	r.history = r.history[max(0, len(r.history)-maxHistory):]
	return r, r.inheritStamps(parents...)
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
	var stamps storedStamps
	if json.Unmarshal([]byte(fields["stamps"]), &stamps) == nil && stamps.Version == r.version() {
		r.stamps = stamps.Entries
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

// includes reports whether r has the changes of a version. It is taken to have those from before its history.
func (r *revision) includes(version uint64) bool {
	return version == 0 || slices.Contains(r.history, version) || len(r.history) == maxHistory && version < r.history[0]
}

// storedStamps is the field of the hash that holds the stamps. It is optional, and is of no use with another version.
type storedStamps struct {
	Version uint64           `json:"version"`
	Entries map[string]stamp `json:"entries"`
}

func (r *revision) stampsText() []byte {
	text, _ := json.Marshal(storedStamps{r.version(), r.stamps}) // Strings and numbers always encode.
	return text
}
