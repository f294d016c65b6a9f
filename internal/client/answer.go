package client

import (
	"fmt"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/tidwall/gjson"
	"github.com/vektah/gqlparser/v2/ast"

	"github.com/fleetgraph/fleetgraph/internal/code"
)

// Answer is a response, or one payload of a stream.
type Answer struct {
	// JSON is the response without what the client selected for itself.
	JSON []byte
	// Failed means that it has errors, or that a mutation's payload has.
	Failed bool
	// Incomplete means that some coverage has a gap, that a limit has cut something, or that neither can be ruled out.
	Incomplete bool
	// Notes say why, for people. They are distinct, and may hold any character.
	Notes []string

	noted   map[string]bool
	present presentVariables
	// unavailable means that it has nothing but the gateway's word that it cannot answer just now.
	unavailable bool
}

func (a *Answer) note(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !a.noted[text] {
		a.noted[text], a.Notes = true, append(a.Notes, text)
	}
}

// read judges a response. It reports false for text that is none.
func (r *Request) read(text []byte) (*Answer, bool) {
	response := gjson.ParseBytes(text)
	data, errs, patch := response.Get("data"), response.Get("errors"), response.Get("extensions.patch")
	if !gjson.ValidBytes(text) || !data.Exists() && !errs.Get("0.message").Exists() && !patch.Exists() {
		return nil, false
	}
	a := &Answer{noted: map[string]bool{}, present: r.present}
	a.unavailable = !data.IsObject() && !patch.Exists() && errs.Get("0.extensions.code").Str == code.Unavailable
	for _, err := range errs.Array() {
		a.Failed = true
		a.note("%s: %s", err.Get("extensions.code").Str, err.Get("message").Str)
	}
	switch {
	case r.operation == nil && (data.IsObject() || patch.Exists()):
		a.Incomplete = true
		a.note("this version of fleetgraph does not know the whole document, so it has not looked for gaps")
	case r.patched && data.Exists():
		r.held = []byte(data.Raw)
	case r.patched && patch.Exists():
		r.judgePatched(a, patch)
	}
	a.copyObject(response, func(key string) func(gjson.Result) {
		if key == "data" && r.operation != nil {
			return func(value gjson.Result) { a.copyValue(value, fieldsOf(r.operation.SelectionSet)) }
		}
		return a.copyRaw
	})
	return a, true
}

// judgePatched judges the data that a patch leads to, as the patch itself says nothing of a gap that lasts.
func (r *Request) judgePatched(a *Answer, patch gjson.Result) {
	steps, err := jsonpatch.DecodePatch([]byte(patch.Raw))
	if err == nil {
		r.held, err = steps.Apply(r.held)
	}
	if err != nil || len(r.held) == 0 {
		r.held, a.Incomplete = nil, true
		a.note("a patch does not fit the answer before it, so gaps were not looked for")
		return
	}
	a.copyValue(gjson.ParseBytes(r.held), fieldsOf(r.operation.SelectionSet))
	a.JSON = nil
}

// fields holds what is selected, by response key. Fragments' type conditions are ignored, since the answer shows which held.
type fields map[string]*selected

type selected struct {
	// first is the first field with the key.
	first *ast.Field
	sets  ast.SelectionSet
	// below is made from sets when it is first needed.
	below fields
}

func fieldsOf(set ast.SelectionSet) fields {
	all := fields{}
	all.add(set, map[string]bool{})
	return all
}

func (all fields) add(set ast.SelectionSet, spread map[string]bool) {
	for _, selection := range set {
		switch s := selection.(type) {
		case *ast.Field:
			if all[s.Alias] == nil {
				all[s.Alias] = &selected{first: s}
			}
			all[s.Alias].sets = slices.Concat(all[s.Alias].sets, s.SelectionSet)
		case *ast.InlineFragment:
			all.add(s.SelectionSet, spread)
		case *ast.FragmentSpread:
			if !spread[s.Name] {
				spread[s.Name] = true
				all.add(s.Definition.SelectionSet, spread)
			}
		}
	}
}

func (a *Answer) copyRaw(value gjson.Result) { a.JSON = append(a.JSON, value.Raw...) }

// copyObject keeps the order of keys. It leaves out those for which copier returns nil.
func (a *Answer) copyObject(object gjson.Result, copier func(key string) func(gjson.Result)) {
	a.JSON = append(a.JSON, '{')
	for key, value := range object.ForEach {
		if copyValue := copier(key.Str); copyValue != nil {
			a.separate()
			a.JSON = append(append(a.JSON, key.Raw...), ':')
			copyValue(value)
		}
	}
	a.JSON = append(a.JSON, '}')
}

func (a *Answer) separate() {
	if last := a.JSON[len(a.JSON)-1]; last != '{' && last != '[' {
		a.JSON = append(a.JSON, ',')
	}
}

// copyValue follows the document, so that a label or a JSON value is never mistaken for a field.
func (a *Answer) copyValue(value gjson.Result, selection fields) {
	switch {
	case len(selection) > 0 && value.IsArray():
		a.JSON = append(a.JSON, '[')
		for _, item := range value.ForEach {
			a.separate()
			a.copyValue(item, selection)
		}
		a.JSON = append(a.JSON, ']')
	case len(selection) > 0 && value.IsObject():
		a.copyObject(value, func(key string) func(gjson.Result) { return a.copyField(value, key, selection[key]) })
	default:
		a.copyRaw(value)
	}
}

func (a *Answer) copyField(parent gjson.Result, key string, field *selected) func(gjson.Result) {
	switch {
	case field == nil:
		return a.copyRaw
	case key == coverageAlias || key == errorsAlias:
		a.noteOwn(key, parent.Get(key))
		return nil
	case key == moreAlias:
		return nil
	case key == cutAlias:
		a.judge(field, parent.Get(key))
		return nil
	case field.below == nil:
		field.below = fieldsOf(field.sets)
	}
	return func(value gjson.Result) {
		a.judge(field, value)
		a.judgePage(field, value)
		a.copyValue(value, field.below)
	}
}

func (a *Answer) noteOwn(alias string, value gjson.Result) {
	if alias == errorsAlias {
		for _, err := range value.Array() {
			a.Failed = true
			a.note("%s: %s", err.Get("code").Str, err.Get("message").Str)
		}
		return
	}
	for _, gap := range value.Get("gaps").Array() {
		a.Incomplete = true
		a.note("incomplete: %s: %s", strings.TrimSpace(gap.Get("cluster").Str+" "+gap.Get("reason").Str), gap.Get("message").Str)
	}
}

// judge looks at what the user selected, which is all there is of a document that was sent as it is.
func (a *Answer) judge(field *selected, value gjson.Result) {
	if tellsOfCut(field.first.Definition) && value.Bool() {
		a.Incomplete = true
		a.note("incomplete: a limit has cut a %s; see its `%s`", field.first.ObjectDefinition.Name, field.first.Name)
	}
	switch field.first.Definition.Type.Name() {
	case "UserError":
		a.Failed = a.Failed || len(value.Array()) > 0
	case "Coverage":
		for key, part := range field.below {
			if name := part.first.Name; name == "complete" && value.Get(key).Type == gjson.False || name == "gaps" && len(value.Get(key).Array()) > 0 {
				a.Incomplete = true
			}
		}
	}
}
