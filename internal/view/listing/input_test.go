package listing_test

import (
	"strings"
	"testing"

	"github.com/fleetgraph/fleetgraph/internal/code"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
	"github.com/fleetgraph/fleetgraph/internal/view/filters"
	"github.com/fleetgraph/fleetgraph/internal/view/internal/viewtest"
	"github.com/fleetgraph/fleetgraph/internal/view/listing"
	"github.com/fleetgraph/fleetgraph/internal/view/paging"
	"github.com/fleetgraph/fleetgraph/internal/view/scopes"
)

func TestBadInputNamesItsCause(t *testing.T) {
	f := viewtest.ManyPods(2)
	byName, _ := viewtest.List(t, viewtest.View(f), scopes.All(kinds.Pod), nil, &paging.Order{By: paging.ByName}).Page(paging.Args{})
	loop := strings.Repeat("[1,2,3,4,5,6,7,8,9,10].all(x, ", 7) + "true" + strings.Repeat(")", 7)
	for _, c := range []struct {
		filter      filters.Filter
		order       *paging.Order
		args        paging.Args
		code, cause string
	}{
		{filter: filters.Filter{LabelSelector: new("a in (")}, cause: "bad label selector"},
		{filter: filters.Filter{ClusterSelector: new("=")}, cause: "bad cluster selector"},
		{filter: filters.Filter{FieldSelector: new("nonsense")}, cause: "bad field selector"},
		{filter: filters.Filter{FieldSelector: new("spec.colour=red")}, cause: "status.phase"},
		{filter: filters.Filter{Kinds: []string{"Widgit"}}, cause: "Widgit"},
		{filter: filters.Filter{Cel: new("object.")}, cause: "Syntax error"},
		{filter: filters.Filter{Cel: new("object.spec.nothing.here == 1")}, cause: `no field "nothing"`},
		{filter: filters.Filter{Cel: new("1 + 1")}, cause: "not bool"},
		{filter: filters.Filter{Cel: new("object.metadata.name")}, cause: "not bool"},
		{filter: filters.Filter{Cel: new("object.metadata.name > 1")}, cause: "no such overload"},
		{filter: filters.Filter{Cel: new(strings.Repeat("true && ", 600) + "true")}, code: code.LimitExceeded, cause: "4096"},
		{filter: filters.Filter{Cel: &loop}, code: code.LimitExceeded, cause: "costs more than"},
		{order: &paging.Order{By: paging.ByColumn}, cause: "column is required"},
		{order: &paging.Order{By: paging.ByColumn, Column: new("Size")}, cause: `no printer column "Size"`},
		{args: paging.Args{First: new(-1)}, cause: "first is -1"},
		{args: paging.Args{Last: new(10_001)}, code: code.LimitExceeded, cause: "at most 10000"},
		{args: paging.Args{After: new("")}, cause: "not a page cursor"},
		{args: paging.Args{Before: new(byName.Cursor(0))}, cause: "another order"},
	} {
		l, err := listing.New(viewtest.View(f), listing.Request{Scope: scopes.All(kinds.Pod), Filter: &c.filter, Order: c.order, Paging: c.args})
		if err == nil {
			_, err = l.Page()
		}
		if c.code == "" {
			c.code = code.BadUserInput
		}
		viewtest.WantError(t, err, c.code, c.cause)
	}
}

func FuzzOpaqueInput(f *testing.F) {
	fleet := viewtest.ManyPods(3)
	pods := viewtest.List(f, viewtest.View(fleet), scopes.All(kinds.Pod), nil, &paging.Order{By: paging.ByMemoryUsed})
	page, _ := pods.Page(paging.Args{})
	for _, seed := range []string{page.Cursor(1), page.Object(1).ID(), page.Object(1).Ref().FullName(), pods.Cursor().String(), ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		v := viewtest.View(fleet)
		if o, _ := v.Lookup(text); o != nil && o.ID() != text {
			t.Errorf("%q finds the object with the ID %q", text, o.ID())
		}
		if o, _ := v.LookupFullName(text); o != nil && !strings.HasSuffix(text, ":"+o.Name) {
			t.Errorf("%q finds %s", text, o.Name)
		}
		l := viewtest.List(t, v, scopes.All(kinds.Pod), nil, &paging.Order{By: paging.ByMemoryUsed})
		if _, err := l.Page(paging.Args{After: &text}); err != nil {
			viewtest.WantError(t, err, code.BadUserInput, "after")
		}
		if cursor, err := listing.ParseCursor(text); err != nil {
			viewtest.WantError(t, err, code.BadUserInput, "since")
		} else if _, ok := l.Since(cursor); ok && !strings.HasPrefix(text, l.Cursor().String()[:16]) {
			t.Errorf("%q resumes a list that it is not from", text)
		}
	})
}
