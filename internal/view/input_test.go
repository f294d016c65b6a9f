package view_test

import (
	"strings"
	"testing"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/code"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
	"github.com/fleetgraph/fleetgraph/internal/view"
)

func TestBadInputNamesItsCause(t *testing.T) {
	f := manyPods(2)
	byName, _ := list(t, look(f), view.All(kinds.Pod), nil, &view.Order{By: view.ByName}).Page(view.Paging{})
	loop := strings.Repeat("[1,2,3,4,5,6,7,8,9,10].all(x, ", 7) + "true" + strings.Repeat(")", 7)
	for _, c := range []struct {
		filter      view.Filter
		order       *view.Order
		paging      view.Paging
		code, cause string
	}{
		{filter: view.Filter{LabelSelector: new("a in (")}, cause: "bad label selector"},
		{filter: view.Filter{ClusterSelector: new("=")}, cause: "bad cluster selector"},
		{filter: view.Filter{FieldSelector: new("nonsense")}, cause: "bad field selector"},
		{filter: view.Filter{FieldSelector: new("spec.colour=red")}, cause: "status.phase"},
		{filter: view.Filter{Kinds: []string{"Widgit"}}, cause: "Widgit"},
		{filter: view.Filter{Cel: new("object.")}, cause: "Syntax error"},
		{filter: view.Filter{Cel: new("object.spec.nothing.here == 1")}, cause: `no field "nothing"`},
		{filter: view.Filter{Cel: new("1 + 1")}, cause: "not bool"},
		{filter: view.Filter{Cel: new("object.metadata.name")}, cause: "not bool"},
		{filter: view.Filter{Cel: new("object.metadata.name > 1")}, cause: "no such overload"},
		{filter: view.Filter{Cel: new(strings.Repeat("true && ", 600) + "true")}, code: code.LimitExceeded, cause: "4096"},
		{filter: view.Filter{Cel: &loop}, code: code.LimitExceeded, cause: "costs more than"},
		{order: &view.Order{By: view.ByColumn}, cause: "give a column"},
		{order: &view.Order{By: view.ByColumn, Column: new("Size")}, cause: `no printer column "Size"`},
		{paging: view.Paging{First: new(-1)}, cause: "first is -1"},
		{paging: view.Paging{Last: new(10_001)}, code: code.LimitExceeded, cause: "at most 10000"},
		{paging: view.Paging{After: new("")}, cause: "not a page cursor"},
		{paging: view.Paging{Before: new(byName.Cursor(0))}, cause: "another order"},
	} {
		l, err := look(f).List(view.All(kinds.Pod), &c.filter, c.order)
		if err == nil {
			_, err = l.Page(c.paging)
		}
		if c.code == "" {
			c.code = code.BadUserInput
		}
		wantError(t, err, c.code, c.cause)
	}
}

func TestDecodedFilters(t *testing.T) {
	v := look(manyPods(3))
	for want, filter := range map[int]view.Filter{
		0: {Cel: new("object.spec.securityContext.runAsUser == 1")},
		1: {Cel: new("object.metadata.name.lowerAscii() == 'b'")},
		2: {FieldSelector: new("metadata.name!=B,spec.nodeName=")},
	} {
		if got := list(t, v, view.All(kinds.Pod), &filter, nil).Count(); got != want || v.Err() != nil {
			t.Errorf("got %d matches and %v, want %d", got, v.Err(), want)
		}
	}
}

func FuzzOpaqueInput(f *testing.F) {
	fleet := manyPods(3)
	pods := list(f, look(fleet), view.All(kinds.Pod), nil, &view.Order{By: view.ByMemoryUsed})
	page, _ := pods.Page(view.Paging{})
	for _, seed := range []string{page.Cursor(1), page.Object(1).ID(), page.Object(1).Ref().FullName(), pods.Cursor().String(), ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		v := look(fleet)
		if o, _ := v.Lookup(text); o != nil && o.ID() != text {
			t.Errorf("%q finds the object with the ID %q", text, o.ID())
		}
		if o, _ := v.LookupFullName(text); o != nil && !strings.HasSuffix(text, ":"+o.Name) {
			t.Errorf("%q finds %s", text, o.Name)
		}
		l := list(t, v, view.All(kinds.Pod), nil, &view.Order{By: view.ByMemoryUsed})
		if _, err := l.Page(view.Paging{After: &text}); err != nil {
			wantError(t, err, code.BadUserInput, "after")
		}
		if mark, err := view.ParseMark(text); err != nil {
			wantError(t, err, code.BadUserInput, "since")
		} else if _, ok := l.Since(mark); ok && !strings.HasPrefix(text, l.Cursor().String()[:16]) {
			t.Errorf("%q resumes a list that it is not from", text)
		}
	})
}

func TestFullNamesTellObjectsApart(t *testing.T) {
	for want, ref := range map[string]view.Ref{
		"arn:aws:eks:prod:Deployment:shop:web":                   {Cluster: "arn:aws:eks:prod", Kind: kinds.Deployment.GroupKind, Key: cache.Key{Namespace: "shop", Name: "web"}},
		"c:Namespace.test.my.domain::sample":                     {Cluster: "c", Kind: cache.Kind{Group: "test.my.domain", Kind: "Namespace"}, Key: cache.Key{Name: "sample"}},
		"c:ClusterRole.rbac.authorization.k8s.io::system%3Anode": {Cluster: "c", Kind: cache.Kind{Group: "rbac.authorization.k8s.io", Kind: "ClusterRole"}, Key: cache.Key{Name: "system:node"}},
	} {
		if parsed, err := view.ParseFullName(want); ref.FullName() != want || parsed != ref || err != nil {
			t.Errorf("%+v is %q, and %q is %+v (%v)", ref, ref.FullName(), want, parsed, err)
		}
	}
}

func TestIndexRangesAreMetered(t *testing.T) {
	var many []string
	for i := range 100 {
		many = append(many, strings.Repeat("x", i+1))
	}
	v := view.New(manyPods(1).Store.Snapshot(), view.Options{Budget: 10_000})
	_, err := v.List(view.All(kinds.Pod), &view.Filter{Namespaces: many, Nodes: many}, nil)
	wantError(t, err, code.LimitExceeded, "units of work")
}
