package fleet

import (
	"context"
	"encoding/json"
	"maps"
	"strings"
	"sync"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/fleetgraph/fleetgraph/cache"
)

// catalog publishes a cluster's latest listing together with the printer
// columns of its watched kinds.
type catalog struct {
	writer *cache.Writer
	latest atomic.Pointer[listing]

	mu      sync.Mutex
	columns map[cache.Kind]map[string][]cache.Column
}

// current returns the latest listing, or nil if discovery has never answered.
func (c *catalog) current() *listing { return c.latest.Load() }

// set publishes a listing. The first must have succeeded.
func (c *catalog) set(next *listing) {
	c.mu.Lock()
	defer c.mu.Unlock()
	previous := c.current()
	if next.err != nil {
		next.preferred, next.versions, next.failedGroups = previous.preferred, previous.versions, previous.failedGroups
	}
	if previous != nil && (next.err != nil || next.apiServices.failed) {
		next.apiServices = previous.apiServices
	}
	c.publish(next)
	c.latest.Store(next)
	if previous != nil {
		close(previous.superseded)
	}
}

// inherit keeps the printer columns of another replica's catalog, which may be nil, until they are read again.
func (c *catalog) inherit(from *cache.Catalog) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.columns = map[cache.Kind]map[string][]cache.Column{}
	if from == nil {
		return
	}
	for kind, served := range from.Kinds {
		if served.Columns != nil {
			c.columns[kind] = map[string][]cache.Column{served.Version: served.Columns}
		}
	}
}

// setColumns publishes a kind's printer columns, given by version.
func (c *catalog) setColumns(kind cache.Kind, columns map[string][]cache.Column) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.columns == nil {
		c.columns = map[cache.Kind]map[string][]cache.Column{}
	}
	c.columns[kind] = columns
	c.publish(c.current())
}

func (c *catalog) publish(l *listing) {
	published := &cache.Catalog{Kinds: maps.Clone(l.preferred), FailedGroups: l.failedGroups}
	l.markOrigins(published.Kinds)
	for kind, columns := range c.columns {
		if served, ok := published.Kinds[kind]; ok {
			served.Columns = columns[served.Version]
			published.Kinds[kind] = served
		} else {
			delete(c.columns, kind)
		}
	}
	c.writer.EditStatus(func(status *cache.ClusterStatus) { status.Catalog = published })
	c.writer.CommitSoon()
}

// printerColumns reads a custom kind's columns, by version, from its
// definition. There are none without a definition or the right to read it.
func (c *connection) printerColumns(ctx context.Context, at endpoint) (map[string][]cache.Column, error) {
	if !strings.Contains(at.group, ".") {
		return nil, nil
	}
	body, err := c.get(ctx, "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/"+at.resource+"."+at.group)
	if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var definition struct {
		Spec struct {
			Versions []struct {
				Name                     string
				AdditionalPrinterColumns []cache.Column
			}
		}
	}
	if err := json.Unmarshal(body, &definition); err != nil {
		return nil, err
	}
	columns := map[string][]cache.Column{}
	for _, version := range definition.Spec.Versions {
		columns[version.Name] = version.AdditionalPrinterColumns
	}
	return columns, nil
}
