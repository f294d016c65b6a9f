package pipeline

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/99designs/gqlgen/graphql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/vektah/gqlparser/v2/gqlerror"
	"github.com/vektah/gqlparser/v2/validator/rules"

	"github.com/fleetgraph/fleetgraph/internal/code"
	"github.com/fleetgraph/fleetgraph/internal/gqlerr"
)

// marker is valid as a name and inside a string, and its digits as a number.
const marker, digits = "hunter2hunter2", "7654321"

// prepareMarked fails the test if an error of the request holds the marker.
func prepareMarked(t *testing.T, p *Pipeline, query, variables string) gqlerror.List {
	t.Helper()
	mark := strings.NewReplacer("MARK", marker, "DIGITS", digits)
	params := &graphql.RawParams{Query: mark.Replace(query)}
	decoder := json.NewDecoder(strings.NewReader(mark.Replace(cmp.Or(variables, "{}"))))
	decoder.UseNumber()
	require.NoError(t, decoder.Decode(&params.Variables))
	op, errs := p.Prepare(t.Context(), params)
	require.NotEqual(t, op == nil, len(errs) == 0, query)
	text, err := json.Marshal(errs)
	require.NoError(t, err)
	assert.NotContains(t, string(text), marker[:4], "%s %s", query, variables)
	assert.NotContains(t, string(text), digits[:4], "%s %s", query, variables)
	return errs
}

func TestNoValueOfAnyTypeIsQuoted(t *testing.T) {
	p := newPipeline(t)
	literals := []string{
		`"MARK"`, `"""MARK"""`, `MARK`, `DIGITS`, `DIGITS.5`, `["MARK"]`, `[[MARK]]`, `{string: "MARK"}`, `{unknown: "MARK"}`,
		`{int: "MARK"}`, `[{int: MARK}]`, `{a: "MARK", b: "MARK"}`, `{string: "MARK", float: 99999999999999999999}`, `["MARK", 1e999]`,
	}
	values := []string{`"MARK"`, `DIGITS`, `DIGITS.5`, `["MARK"]`, `[["MARK"]]`, `{"int": "MARK"}`, `{"unknown": "MARK"}`, `{"a": "MARK", "b": "MARK"}`}
	for _, field := range testSchema.Types["Input"].Fields {
		// A fraction where a whole number is expected is the one value that a variable's error quotes.
		whole := field.Name == "int" || field.Name == "long"
		rejected := 0
		for _, literal := range literals {
			rejected += len(prepareMarked(t, p, fmt.Sprintf("mutation { write(input: {%s: %s}) { ok } }", field.Name, literal), ""))
			_ = prepareMarked(t, p, fmt.Sprintf("mutation($v: %s = %s) { write(input: {%s: $v}) { ok } }", field.Type, literal, field.Name), "")
			_ = prepareMarked(t, p, fmt.Sprintf("mutation { write @skip(if: %s) { ok } }", literal), "")
		}
		for _, value := range values {
			if !whole || value != "DIGITS.5" {
				_ = prepareMarked(t, p, "mutation($v: Input) { write(input: $v) { ok } }", fmt.Sprintf(`{"v": {%q: %s}}`, field.Name, value))
			}
		}
		assert.Positive(t, rejected, field.Name)
	}
}

func TestNoValidationRuleQuotesAValue(t *testing.T) {
	const write = `write(text: "MARK") { ok }`
	// Each document breaks one rule, whose message must still say what is wrong.
	cases := map[string][2]string{
		"FieldsOnCorrectType":          {`mutation { wrote(text: "MARK") }`, `Cannot query field "wrote" on type "Mutation". Did you mean "write"?`},
		"FragmentsOnCompositeTypes":    {`mutation { ... on Mode { ` + write + ` } }`, "non composite type"},
		"KnownArgumentNames":           {`mutation { write(test: "MARK") { ok } }`, `Unknown argument "test"`},
		"KnownDirectives":              {`mutation @odd(text: "MARK") { ` + write + ` }`, "Unknown directive"},
		"KnownFragmentNames":           {`mutation { ...f ` + write + ` }`, "Unknown fragment"},
		"KnownRootType":                {}, // The schema has all three.
		"KnownTypeNames":               {`mutation($v: Odd = "MARK") { write(text: $v) { ok } }`, "Unknown type"},
		"LoneAnonymousOperation":       {`{ echo } mutation M { ` + write + ` }`, "anonymous operation"},
		"MaxIntrospectionDepth":        {`query Q {__type(name: "MARK"){fields{type{fields{type{fields{name}}}}}}} mutation M { ` + write + ` }`, "introspection depth"},
		"NoFragmentCycles":             {`mutation { ...f } fragment f on Mutation { ...f ` + write + ` }`, "within itself"},
		"NoUndefinedVariables":         {`mutation { write(input: {json: ["MARK", $v]}) { ok } }`, `"$v" is not defined`},
		"NoUnusedFragments":            {`mutation { ` + write + ` } fragment f on Mutation { ` + write + ` }`, "never used"},
		"NoUnusedVariables":            {`mutation($v: String = "MARK") { ` + write + ` }`, "never used"},
		"OverlappingFieldsCanBeMerged": {`mutation { ` + write + ` write(text: "MARK2") { ok } }`, "differing arguments"},
		"PossibleFragmentSpreads":      {`mutation { write(text: "MARK") { ... on Other { ok } } }`, "cannot be spread"},
		"ProvidedRequiredArguments":    {`mutation { need(text: "MARK") { ok } }`, "is required"},
		"ScalarLeafs":                  {`mutation { write(text: "MARK") }`, "must have a selection"},
		"SingleFieldSubscriptions":     {`subscription S { a(text: "MARK") b } mutation M { ` + write + ` }`, "only one top level field"},
		"UniqueArgumentNames":          {`mutation { write(text: "MARK", text: "MARK") { ok } }`, "only one argument"},
		"UniqueDirectivesPerLocation":  {`mutation { write(text: "MARK") @skip(if: true) @skip(if: true) { ok } }`, "only be used once"},
		"UniqueFragmentNames":          {`mutation { ...f } fragment f on Mutation { ` + write + ` } fragment f on Mutation { ` + write + ` }`, "only one fragment"},
		"UniqueInputFieldNames":        {`mutation { write(input: {id: "MARK", id: "MARK"}) { ok } }`, "only one input field"},
		"UniqueOperationNames":         {`mutation M { ` + write + ` } mutation M { ` + write + ` }`, "only one operation"},
		"UniqueVariableNames":          {`mutation($v: String = "MARK", $v: String) { write(text: $v) { ok } }`, "only one variable"},
		"ValuesOfCorrectType":          {`mutation { write(strict: {note: "MARK"}) { ok } }`, `Field "Strict.name" of required type "String!" was not provided.`},
		"VariablesAreInputTypes":       {`mutation($v: Result = {ok: "MARK"}) { write(text: $v) { ok } }`, "non-input type"},
		"VariablesInAllowedPosition":   {`mutation($v: ID = "MARK") { write(text: $v) { ok } }`, "used in position"},
	}
	p := newPipeline(t)
	for rule := range rules.NewDefaultRules().GetInner() {
		c, known := cases[rule]
		assert.True(t, known, "no document breaks %s", rule)
		if c[0] != "" {
			assert.Contains(t, prepareMarked(t, p, c[0], "").Error(), c[1], rule)
		}
	}
	// Validation stops early, before it has seen the last value.
	many := "mutation { " + strings.Repeat("a: write(text: MARK) { ok } ", 30) + "b: write(strict: {name: MARK, note: 1e999}) { ok } }"
	assert.Len(t, prepareMarked(t, p, many, ""), 20)
}

func TestRedactedErrorsSayWhatAndWhere(t *testing.T) {
	const invalid = "Invalid token: an unterminated string, a bad escape sequence or number, or a stray character (value withheld)"
	p := newPipeline(t)
	for _, c := range []struct {
		query, message string
		column         int
	}{
		{`mutation { write(input: {inputs: [{mode: MARK}]}) { ok } }`, "argument input.inputs[0].mode: Mode must be one of FAST, SLOW (value withheld)", 42},
		{`mutation { write(input: {int: DIGITS0000}) { ok } }`, "argument input.int: Int must be a whole number of 32 bits (value withheld)", 31},
		{`mutation { write(input: {map: {MARK: DIGITS}}) { ok } }`, "argument input.map: StringMap must be an object whose values are all strings (value withheld)", 31},
		{`mutation { write(input: {required: null}) { ok } }`, "argument input.required: String! cannot be null", 36},
		{`mutation($v: String = DIGITS) { write(text: $v) { ok } }`, "default of $v: String must be a string (value withheld)", 23},
		{`mutation { write(text "MARK") { ok } }`, "Expected :, found String", 24},
		{`mutation { a } MARK`, "Unexpected Name (value withheld)", 16},
		{`mutation { a } DIGITS.5`, "Unexpected Float (value withheld)", 16},
		{`mutation { a } fragment f MARK`, `Expected "on", found Name (value withheld)`, 27},
		{`mutation { write(text: "MARK"`, "Expected Name, found <EOF>", 40},
		{`mutation { write(text: "\uMARK") { ok } }`, invalid, 26},
		{`mutation { write(text: "MARK`, invalid, 39},
		{`mutation { write(text: 0DIGITS) { ok } }`, invalid, 25},
		{`mutation { a b: } "MARK`, "Expected Name, found }", 17},
	} {
		errs := prepareMarked(t, p, c.query, "")
		require.Len(t, errs, 1, c.query)
		assert.Equal(t, c.message, errs[0].Message, c.query)
		assert.Equal(t, []gqlerror.Location{{Line: 1, Column: c.column}}, errs[0].Locations, c.query)
	}
	tooLong := prepareMarked(t, p, "mutation { write(text: ["+strings.Repeat("MARK ", 15_000)+"]) }", "")
	assert.Equal(t, code.LimitExceeded, gqlerr.Code(tooLong[0]))

	_, errs := p.Prepare(t.Context(), &graphql.RawParams{Query: `{ echo(n: "five") }`})
	assert.Contains(t, errs.Error(), `"five"`, "a query's errors may quote it")
}

func TestNoSyntaxErrorQuotesAValue(t *testing.T) {
	p := newPipeline(t)
	words := strings.Fields(`mutation M ( $ v : [ String ! ] = [ "a" ] ) @ skip ( if : true ) { a : write ( input : { strings : $ v } ) { ... f } } fragment f on Result { ok }`)
	for i := range len(words) + 1 {
		for _, stray := range []string{`"MARK"`, `"""MARK"""`, `"MARK`, `"""MARK`, `"\MARK"`, `"\u{MARK}"`, `'MARK'`, `DIGITS`, `DIGITS.5`, `DIGITS.MARK`, "#MARK"} {
			_ = prepareMarked(t, p, strings.Join(slices.Insert(slices.Clone(words), i, stray), " "), "")
		}
	}
}
