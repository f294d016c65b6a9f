package model

// RemovePayload is the outcome of removing a cluster or a resource group.
type RemovePayload struct {
	RemovedID *string
	Errors    []*UserError
}
