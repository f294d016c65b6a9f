package resolvers

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"k8s.io/utils/ptr"

	"github.com/fleetgraph/fleetgraph/graph/model"
	"github.com/fleetgraph/fleetgraph/internal/code"
	"github.com/fleetgraph/fleetgraph/internal/registry"
	"github.com/fleetgraph/fleetgraph/internal/view"
	"github.com/fleetgraph/fleetgraph/internal/writetoken"
)

func (query) ResourceGroups(ctx context.Context) ([]*model.ResourceGroup, error) {
	v := view.FromContext(ctx)
	return model.NewResourceGroups(v.ResourceGroups()), v.GroupsUnread()
}

func (query) ResourceGroup(ctx context.Context, name string) (*model.ResourceGroup, error) {
	v := view.FromContext(ctx)
	return groupNamed(v, name), v.GroupsUnread()
}

func groupNamed(v *view.View, name string) *model.ResourceGroup {
	if g, ok := v.ResourceGroup(name); ok {
		return model.NewResourceGroup(g)
	}
	return nil
}

// manage does something for an admin, whose name it passes on. It parts the
// failures that belong in a payload from those that fail the field.
func (m mutation) manage(ctx context.Context, do func(by string) error) (expected []*model.UserError, _ error) {
	v := view.FromContext(ctx)
	if err := v.RequireAdmin(); err != nil {
		return nil, err
	}
	if m.Registry == nil {
		return []*model.UserError{model.NewUserError("", code.NotEnabled, "this gateway has no registry")}, nil
	}
	err := do(cmp.Or(v.Caller().User, "(local)"))
	faults, ok := errors.AsType[registry.Faults](err)
	if !ok {
		return nil, err
	}
	for _, f := range faults {
		expected = append(expected, model.NewUserError(f.Field, f.Code, f.Message))
	}
	return expected, nil
}

// token returns the write token of a change that has just ended so.
func (m mutation) token(expected []*model.UserError, err error) *string {
	if expected != nil || err != nil {
		return nil
	}
	return new(writetoken.Token{Registry: m.Registry.Version()}.String())
}

func (m mutation) ClusterRegister(ctx context.Context, name string, input registry.ClusterInput) (*model.ClusterPayload, error) {
	return m.saveCluster(ctx, name, func(by string) error { return m.Registry.Register(ctx, by, name, input) })
}

func (m mutation) ClusterUpdate(ctx context.Context, name string, input registry.ClusterInput) (*model.ClusterPayload, error) {
	return m.saveCluster(ctx, name, func(by string) error { return m.Registry.Update(ctx, by, name, input) })
}

func (m mutation) saveCluster(ctx context.Context, name string, save func(by string) error) (_ *model.ClusterPayload, err error) {
	payload := &model.ClusterPayload{}
	if payload.Errors, err = m.manage(ctx, save); err != nil {
		return nil, err
	}
	payload.WriteToken = m.token(payload.Errors, nil)
	if c, ok := view.FromContext(ctx).Fresh().Cluster(name); ok && payload.Errors == nil {
		payload.Cluster = model.NewCluster(c.Object())
	}
	return payload, nil
}

func (m mutation) ClusterRemove(ctx context.Context, name string) (*model.RemovePayload, error) {
	return m.remove(ctx, func(by string) (string, error) {
		return view.Ref{Cluster: name, Kind: view.ClusterKind.GroupKind}.ID(), m.Registry.Remove(ctx, by, name)
	})
}

func (m mutation) ResourceGroupDelete(ctx context.Context, name string) (*model.RemovePayload, error) {
	return m.remove(ctx, func(by string) (string, error) {
		g, err := m.Registry.DeleteGroup(ctx, by, name)
		if err != nil {
			return "", err
		}
		return view.ResourceGroupID(g.ID), nil
	})
}

func (m mutation) remove(ctx context.Context, do func(by string) (id string, _ error)) (*model.RemovePayload, error) {
	var removed *string
	expected, err := m.manage(ctx, func(by string) error {
		id, err := do(by)
		if err == nil {
			removed = &id
		}
		return err
	})
	return &model.RemovePayload{RemovedID: removed, WriteToken: m.token(expected, err), Errors: expected}, err
}

func (m mutation) ClusterTest(ctx context.Context, name *string, input *registry.ClusterInput) (*model.ClusterTestPayload, error) {
	payload, reviews := &model.ClusterTestPayload{}, !view.FromContext(ctx).Caller().Local()
	expected, err := m.manage(ctx, func(string) error {
		if input != nil {
			draft, err := m.Registry.Draft(ctx, name, *input)
			if err == nil {
				payload = model.NewClusterTestPayload(m.Fleet.TryDraft(ctx, draft, reviews))
			}
			return err
		}
		if name == nil {
			return registry.Faults{{Code: code.BadUserInput, Message: "give a cluster's name, an input, or both"}}
		}
		trial := m.Fleet.Try(ctx, *name, reviews)
		if err := view.FromContext(ctx).ClustersUnread(); trial == nil && err != nil {
			return registry.Faults{{Code: code.Unavailable, Message: err.Error()}}
		} else if trial == nil {
			return registry.Faults{{Field: "name", Code: code.NotFound, Message: fmt.Sprintf("there is no cluster %.100q", *name)}}
		}
		payload = model.NewClusterTestPayload(trial)
		return nil
	})
	payload.Errors = expected
	return payload, err
}

func (m mutation) ResourceGroupCreate(ctx context.Context, name string, input *registry.GroupInput) (*model.ResourceGroupPayload, error) {
	return m.saveGroup(ctx, func(by string) (*registry.Group, error) {
		return m.Registry.CreateGroup(ctx, by, name, ptr.Deref(input, registry.GroupInput{}))
	})
}

func (m mutation) ResourceGroupUpdate(ctx context.Context, name string, newName *string, input *registry.GroupInput) (*model.ResourceGroupPayload, error) {
	return m.saveGroup(ctx, func(by string) (*registry.Group, error) {
		return m.Registry.UpdateGroup(ctx, by, name, newName, ptr.Deref(input, registry.GroupInput{}))
	})
}

func (m mutation) saveGroup(ctx context.Context, save func(by string) (*registry.Group, error)) (*model.ResourceGroupPayload, error) {
	var saved *model.ResourceGroup
	expected, err := m.manage(ctx, func(by string) error {
		g, err := save(by)
		if err == nil {
			saved = groupNamed(view.FromContext(ctx).Fresh(), g.Name)
		}
		return err
	})
	return &model.ResourceGroupPayload{ResourceGroup: saved, WriteToken: m.token(expected, err), Errors: expected}, err
}
