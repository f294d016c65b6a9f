package coerce

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/vektah/gqlparser/v2"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/validator"
	"github.com/vektah/gqlparser/v2/validator/rules"
)

var schema = gqlparser.MustLoadSchema(&ast.Source{Input: `
	scalar Long scalar Time scalar StringMap scalar IntOrString scalar JSON
	enum Colour { RED GREEN }
	input In { need: Int!, usual: Boolean! = true, list: [String!], inner: In }
	type Query {
		f(int: Int, long: Long, float: Float, string: String, boolean: Boolean, id: ID, time: Time, map: StringMap,
			either: IntOrString, json: JSON, colour: Colour, in: In, ints: [Int], grid: [[Int!]], usual: Int! = 1): Query
		n: Int
	}`})

func load(document string) (*ast.OperationDefinition, error) {
	all := rules.NewDefaultRules()
	all.AddRule(Literals.Name, Literals.RuleFunc)
	doc, errs := gqlparser.LoadQueryWithRules(schema, document, all)
	if errs != nil {
		return nil, errs
	}
	return doc.Operations[0], nil
}

func decode(text string) (variables map[string]any, err error) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	err = decoder.Decode(&variables)
	return variables, err
}

func operationWith(t testing.TB, argument string) *ast.OperationDefinition {
	op, err := load(`query($v: ` + schema.Query.Fields.ForName("f").Arguments.ForName(argument).Type.String() + `) { f(` + argument + `: $v) { n } }`)
	require.NoError(t, err)
	return op
}

// The cases for lists and input objects are those of the specification's tables.
func TestVariables(t *testing.T) {
	for argument, test := range map[string]struct {
		good map[string]string
		bad  []string
	}{
		"int":     {map[string]string{`5`: `5`, `5.0`: `5`, `1e3`: `1000`, `-2147483648`: `-2147483648`, `null`: `null`}, []string{`"5"`, `1.5`, `2147483648`, `true`, `[1]`, `{}`, `1e999`}},
		"long":    {map[string]string{`9223372036854775807`: `9223372036854775807`, `2.0`: `2`}, []string{`"5"`, `9223372036854775808`, `1e18`, `0.5`}},
		"float":   {map[string]string{`1`: `1`, `1.5`: `1.5`}, []string{`"1.5"`, `1e999`, `true`}},
		"string":  {map[string]string{`""`: `""`, `"5"`: `"5"`}, []string{`5`, `true`, `["a"]`}},
		"boolean": {map[string]string{`false`: `false`}, []string{`"true"`, `0`}},
		"id":      {map[string]string{`"a"`: `"a"`, `4`: `"4"`, `4.0`: `"4"`}, []string{`4.5`, `true`}},
		"time":    {map[string]string{`"2030-01-02T03:04:05.6+01:00"`: `"2030-01-02T03:04:05.6+01:00"`}, []string{`""`, `"2030-01-02 03:04:05"`, `0`}},
		"map":     {map[string]string{`{}`: `{}`, `{"a":"b"}`: `{"a":"b"}`}, []string{`{"a":null}`, `{"a":1}`, `[]`, `"a"`}},
		"either":  {map[string]string{`1`: `1`, `"1%"`: `"1%"`}, []string{`1.5`, `2147483648`, `true`}},
		"json":    {map[string]string{`[1.50,{"a":null}]`: `[1.50,{"a":null}]`}, nil},
		"colour":  {map[string]string{`"RED"`: `"RED"`}, []string{`"red"`, `"BLUE"`, `0`, `""`}},
		"ints":    {map[string]string{`[1,null]`: `[1,null]`, `1`: `[1]`, `[]`: `[]`}, []string{`[1,"b",true]`, `"1"`, `[[1]]`}},
		"grid":    {map[string]string{`[[1],[2,3]]`: `[[1],[2,3]]`, `1`: `[[1]]`, `[1,null]`: `[[1],null]`}, []string{`[[null]]`}},
		"in": {map[string]string{`{"need":1,"list":"a","inner":null}`: `{"inner":null,"list":["a"],"need":1}`},
			[]string{`{}`, `{"need":null}`, `{"need":1,"usual":null}`, `{"need":1,"other":1}`, `{"need":1,"__typename":"In"}`, `{"need":1,"inner":{"need":"1"}}`, `"a"`, `[{"need":1}]`}},
	} {
		coerce := func(value string) (map[string]any, error) {
			given, err := decode(`{"undeclared":1,"v":` + value + `}`)
			require.NoError(t, err)
			return Variables(schema, operationWith(t, argument), given)
		}
		for value, want := range test.good {
			got, err := coerce(value)
			require.NoError(t, err, "%s: %s", argument, value)
			text, err := json.Marshal(got)
			require.NoError(t, err)
			assert.Equal(t, `{"v":`+want+`}`, string(text), argument)
		}
		for _, value := range test.bad {
			_, err := coerce(value)
			assert.ErrorContains(t, err, "variable.v", "%s: %s", argument, value)
		}
	}
}

func TestDefaultsApplyOnlyToAbsentVariables(t *testing.T) {
	op, err := load(`query($a: Int = 1, $b: Int = 2, $c: Int, $d: [Int] = [], $e: [Int] = 3) {
		a: f(int: $a, ints: $d) { n } b: f(int: $b, ints: $e) { n } c: f(int: $c) { n } }`)
	require.NoError(t, err)
	got, err := Variables(schema, op, map[string]any{"b": nil})
	require.NoError(t, err)
	assert.Equal(t, map[string]any{"a": int64(1), "b": nil, "d": []any{}, "e": []any{int64(3)}}, got)
}

func TestErrorsGiveThePathAndNoValue(t *testing.T) {
	for _, value := range []string{`123456`, `{"123456":"123456"}`, `["123456"]`} {
		given, err := decode(`{"v":{"need":1,"inner":{"need":1,"list":["a",` + value + `]}}}`)
		require.NoError(t, err)
		_, err = Variables(schema, operationWith(t, "in"), given)
		assert.EqualError(t, err, "variable.v.inner.list[1]: String must be a string")
	}
}

func TestLiterals(t *testing.T) {
	for _, good := range []string{`int: 2147483647`, `long: 2147483648`, `time: "2030-01-02T03:04:05Z"`, `map: {}`, `map: {a: "b"}`, `json: [1, {a: null}]`, `ints: 1`, `long: null`} {
		_, err := load(`{ f(` + good + `) { n } }`)
		assert.NoError(t, err, good)
	}
	for _, bad := range []string{
		`int: 2147483648`, `ints: [1, 2147483648]`, `in: {need: -2147483649}`, `int: {}`, `boolean: {}`, `colour: {}`, `ints: {}`, `long: "5"`, `long: 1.0`,
		`long: 99999999999999999999`, `long: [1]`, `time: ""`, `map: {a: null}`, `map: {a: 1}`, `map: "a"`, `json: {a: 1e999}`, `either: true`,
	} {
		_, err := load(`{ f(` + bad + `) { n } }`)
		assert.Error(t, err, bad)
	}
}

func TestArguments(t *testing.T) {
	for document, want := range map[string]string{
		`query($v: Int) { f(usual: $v) { n } }`:                                           "argument usual: Int! cannot be null",
		`query($v: Int = 1) { f { ...F } } fragment F on Query { f(in: {need: $v}) {n} }`: "argument in.need: Int! cannot be null",
		`query($v: Int = 1) { f(grid: [[1, $v]]) { n } }`:                                 "argument grid[0][1]: Int! cannot be null",
		`query($v: String) { f(map: {a: $v}) { n } }`:                                     "argument map: StringMap must be",
		`query($v: Boolean = true) { f { n @skip(if: $v) } }`:                             "@skip: argument if: Boolean! cannot be null",
		`query($v: Boolean = true) { ... @include(if: $v) { n } }`:                        "@include: argument if",
		`query($v: Int = 1) { f(int: $v, ints: [$v], json: {a: $v}) { n } }`:              "",
		`query($v: Int) { f(usual: $v) @skip(if: true) { n } }`:                           "",
		`query($v: Int) { ... @include(if: false) { f(usual: $v) { n } } }`:               "",
	} {
		op, err := load(document)
		require.NoError(t, err, document)
		failed, fatal := Arguments(op, map[string]any{"v": nil})
		switch {
		case want == "":
			assert.Empty(t, failed, document)
			assert.Nil(t, fatal, document)
		case want[0] == '@':
			require.NotNil(t, fatal, document)
			assert.Contains(t, fatal.Message, want)
		default:
			require.Len(t, failed, 1, document)
			assert.ErrorContains(t, failed[0].Err, want)
		}
	}
}

// Whatever is accepted passes gqlparser's own check, which comes next, and is not changed by a second coercion.
func FuzzCoercion(f *testing.F) {
	f.Add(`query($v: In = {need: 1}, $s: Boolean = true) { f(in: $v, map: {a: "b"}) @skip(if: $s) { n } }`, `{"v":{"need":2.0,"list":"a"}}`)
	f.Add(`query($v: [[Int!]], $i: ID) { f(grid: $v, json: [{a: $i}]) { n } }`, `{"v":[1,null],"i":7}`)
	f.Fuzz(func(t *testing.T, document, variables string) {
		given, err := decode(variables)
		if err != nil || !strings.HasPrefix(document, "query") {
			return
		}
		op, err := load(document)
		if err != nil {
			return
		}
		once, err := Variables(schema, op, given)
		if err != nil {
			return
		}
		_, _ = Arguments(op, once)
		twice, err := Variables(schema, op, once)
		require.NoError(t, err)
		assert.Equal(t, once, twice)
		_, err = validator.VariableValues(schema, op, twice)
		assert.NoError(t, err)
	})
}
