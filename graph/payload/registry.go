// Package payload holds the models of the mutations' results.
package payload

import (
	"github.com/fleetgraph/fleetgraph/graph/model"
	"github.com/fleetgraph/fleetgraph/internal/code"
	"github.com/fleetgraph/fleetgraph/internal/fleet/connection"
)

// ClusterPayload is the result of registering or updating a cluster.
type ClusterPayload struct {
	Cluster    *model.Cluster
	WriteToken *string
	Errors     []code.UserError
}

// ResourceGroupPayload is the result of creating or updating a resource group.
type ResourceGroupPayload struct {
	ResourceGroup *model.ResourceGroup
	WriteToken    *string
	Errors        []code.UserError
}

// RemovePayload is the result of removing a cluster or a resource group.
type RemovePayload struct {
	RemovedID  *string
	WriteToken *string
	Errors     []code.UserError
}

// ClusterTestPayload is the result of a connection test.
type ClusterTestPayload struct {
	Reachable          *bool
	Version, Message   *string
	MissingPermissions []connection.Permission
	WriteToken         *string
	Errors             []code.UserError
}

// NewClusterTestPayload returns the payload for the result of a connection check.
func NewClusterTestPayload(t connection.CheckResult) *ClusterTestPayload {
	return &ClusterTestPayload{Reachable: &t.Reachable, Version: optional(t.Version), Message: optional(t.Message), MissingPermissions: t.Missing}
}

// optional returns nil for the empty string.
func optional(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}
