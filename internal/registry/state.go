package registry

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/fleetgraph/fleetgraph/internal/code"
	"github.com/fleetgraph/fleetgraph/internal/fleet/connection/untrusted"
)

// documentFormat rises whenever an older release would lose or misread something.
const documentFormat = 1

// State is the registry at one moment. It is immutable, and so is all that it points to.
type State struct {
	Clusters []*Cluster `json:"clusters"`
	Groups   []*Group   `json:"groups"`
	// Unread means that the storage has been unavailable since the start, so it may hold anything.
	Unread bool `json:"-"`

	version uint64
}

// Cluster is a registered cluster.
type Cluster struct {
	// ID distinguishes it from an earlier cluster of the same name.
	ID                  string            `json:"id"`
	Name                string            `json:"name"`
	Host                string            `json:"host"`
	Environment         string            `json:"environment,omitempty"`
	Provider            string            `json:"provider,omitempty"`
	Description         string            `json:"description,omitempty"`
	Labels              map[string]string `json:"labels,omitempty"`
	DefaultStorageClass string            `json:"defaultStorageClass,omitempty"`
	// Namespace is where to look when a cluster-wide list is forbidden.
	Namespace string    `json:"namespace,omitempty"`
	CreatedAt time.Time `json:"createdAt"`
	// Sealed is settings, encrypted.
	Sealed []byte `json:"sealed"`

	settings untrusted.Settings
}

// Group is a resource group.
type Group struct {
	ID             string    `json:"id"`
	Name           string    `json:"name"`
	Environment    string    `json:"environment,omitempty"`
	Infrastructure string    `json:"infrastructure,omitempty"`
	Description    string    `json:"description,omitempty"`
	CreatedAt      time.Time `json:"createdAt"`
	// Clusters holds names, sorted. One from a kubeconfig may have left the fleet.
	Clusters []string `json:"clusters"`
}

type document struct {
	Format int `json:"format"`
	*State
}

func (s *State) cluster(name string) int {
	return slices.IndexFunc(s.Clusters, func(c *Cluster) bool { return c.Name == name })
}

func (s *State) group(name string) int {
	return slices.IndexFunc(s.Groups, func(g *Group) bool { return g.Name == name })
}

func (s *State) encode() ([]byte, error) {
	encoded, err := json.Marshal(document{documentFormat, s})
	if len(encoded) > maxDocumentBytes {
		return nil, userError("", code.LimitExceeded, "the registry would exceed %d MiB", maxDocumentBytes>>20)
	}
	return encoded, err
}

// parse reads a document, which is nil if none was ever stored. Its credentials stay sealed.
func parse(encoded []byte) (*State, error) {
	doc := document{State: &State{}}
	if encoded == nil {
		return doc.State, nil
	}
	if err := checkFormat(encoded, documentFormat); err != nil {
		return nil, err
	}
	if err := json.Unmarshal(encoded, &doc); err != nil {
		return nil, damaged(err)
	}
	if slices.Contains(doc.Clusters, nil) || slices.Contains(doc.Groups, nil) {
		return nil, damaged(errors.New("an entry is null"))
	}
	return doc.State, nil
}

// open unseals the credentials of a state that has not been published yet.
func (s *State) open(key *Key) error {
	if key == nil && len(s.Clusters) > 0 {
		return errors.New("it holds sealed credentials: name their key with --state-key-file")
	}
	for _, c := range s.Clusters {
		if err := key.open(c); err != nil {
			return err
		}
	}
	return nil
}

// checkFormat reads only the format number, since a newer format may change everything else.
func checkFormat(encoded []byte, known int) error {
	var head struct{ Format int }
	switch err := json.Unmarshal(encoded, &head); {
	case err != nil:
		return damaged(err)
	case head.Format < 1:
		return damaged(errors.New("it names no format"))
	case head.Format > known:
		return fmt.Errorf("it has format %d, and this release reads up to %d: run a newer release", head.Format, known)
	}
	return nil
}

func damaged(cause error) error {
	return fmt.Errorf("%w (%w): restore it from a backup, or move it away to start empty", errDamaged, cause)
}

func now() time.Time { return time.Now().UTC().Truncate(time.Second) }
