package paths

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/fleetgraph/fleetgraph/internal/view"
)

// The most bytes and steps in a path.
const maxLength, maxSteps = 1000, 32

// step selects a field, a map's key or a list's element. A name may be written as .name or as ['name'].
type step struct {
	name string
	// arguments has a string, a word, an int64, a float64 or a bool for each name.
	arguments map[string]any
	// index is the position of an element, or noIndex.
	index int
}

const noIndex = -1

// word is an enum value.
type word string

// String returns the step in its one canonical spelling.
func (s step) String() string {
	if s.index != noIndex {
		return "[" + strconv.Itoa(s.index) + "]"
	}
	if p := (parser{rest: s.name}); p.name() == "" || p.rest != "" {
		return "[" + quote(s.name) + "]"
	}
	if len(s.arguments) == 0 {
		return "." + s.name
	}
	var arguments []string
	for _, name := range slices.Sorted(maps.Keys(s.arguments)) {
		switch given := s.arguments[name].(type) {
		case string:
			arguments = append(arguments, name+": "+quote(given))
		case float64:
			arguments = append(arguments, name+": "+strconv.FormatFloat(given, 'e', -1, 64))
		default:
			arguments = append(arguments, fmt.Sprint(name, ": ", given))
		}
	}
	return "." + s.name + "(" + strings.Join(arguments, ", ") + ")"
}

var escaper = strings.NewReplacer(`\`, `\\`, `'`, `\'`)

func quote(text string) string { return "'" + escaper.Replace(text) + "'" }

// parse splits a path into its steps. The empty path has none.
//
//	path      = [ ( field | subscript ) { "." field | subscript } ]
//	field     = name [ "(" name ":" literal { "," name ":" literal } ")" ]
//	subscript = "[" ( digits | string ) "]"
//	literal   = string | number | name
func parse(path string) (steps []step, _ error) {
	if len(path) > maxLength {
		return nil, view.OverLimit("path %.100q has %d bytes, and the limit is %d", path, len(path), maxLength)
	}
	p := &parser{rest: path}
	for p.rest != "" && p.expected == "" {
		switch {
		case p.accept("["):
			steps = append(steps, p.subscript())
		case steps == nil || p.accept("."):
			steps = append(steps, p.field())
		default:
			p.fail(`"." or "[" (write a key with other characters as ['example.com/key'])`)
		}
	}
	switch {
	case p.expected != "":
		return nil, badPath(path, "expected %s at byte %d", p.expected, len(path)-p.unread+1)
	case len(steps) > maxSteps:
		return nil, view.OverLimit("path %.100q has %d steps, and the limit is %d", path, len(steps), maxSteps)
	default:
		return steps, nil
	}
}

func badPath(path, format string, args ...any) error {
	return view.BadInput("bad path %.200q: %s", path, fmt.Sprintf(format, args...))
}

type parser struct {
	rest string
	// expected describes the first error, and unread is the length of the rest at that point.
	expected string
	unread   int
}

func (p *parser) fail(expected string) {
	if p.expected == "" {
		p.expected, p.unread = expected, len(p.rest)
	}
}

func (p *parser) accept(token string) (found bool) {
	p.rest, found = strings.CutPrefix(p.rest, token)
	return found
}

// acceptSpaced is accept for a token that may have spaces around it.
func (p *parser) acceptSpaced(token string) bool {
	p.take(" ")
	defer p.take(" ")
	return p.accept(token)
}

// take consumes the longest prefix that is made of some characters.
func (p *parser) take(characters string) string {
	all := p.rest
	p.rest = strings.TrimLeft(all, characters)
	return all[:len(all)-len(p.rest)]
}

const (
	digits  = "0123456789"
	letters = "_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
)

func (p *parser) name() string {
	if first := p.take(letters); first != "" {
		return first + p.take(letters+digits)
	}
	p.fail("a name")
	return ""
}

func (p *parser) field() step {
	s := step{name: p.name(), index: noIndex}
	if !p.accept("(") {
		return s
	}
	p.take(" ")
	s.arguments = map[string]any{}
	for more := true; more; more = p.acceptSpaced(",") {
		name := p.name()
		if s.arguments[name] != nil {
			p.fail("each argument only once")
		}
		if !p.acceptSpaced(":") {
			p.fail(`":"`)
		}
		s.arguments[name] = p.literal()
	}
	if !p.accept(")") {
		p.fail(`"," or ")"`)
	}
	return s
}

func (p *parser) subscript() step {
	s := step{index: noIndex}
	if p.accept("'") {
		s.name = p.quoted()
	} else if index, err := strconv.ParseInt(p.take(digits), 10, 32); err == nil {
		s.index = int(index)
	} else {
		p.fail("an index, or a key in single quotes")
	}
	if !p.accept("]") {
		p.fail(`"]"`)
	}
	return s
}

// quoted reads a string after its opening quote. A backslash escapes only a quote or another backslash.
func (p *parser) quoted() string {
	var text []byte
	for !p.accept("'") {
		if p.rest == "" {
			p.fail("a closing quote")
			break
		}
		if strings.HasPrefix(p.rest, `\'`) || strings.HasPrefix(p.rest, `\\`) {
			p.rest = p.rest[1:]
		}
		text, p.rest = append(text, p.rest[0]), p.rest[1:]
	}
	return string(text)
}

func (p *parser) literal() any {
	switch {
	case p.accept("'"):
		return p.quoted()
	case strings.IndexAny(p.rest, letters) != 0:
		return p.number()
	}
	name := p.name()
	if name == "true" || name == "false" {
		return name == "true"
	}
	return word(name)
}

func (p *parser) number() any {
	text := p.take(digits + "+-.eE")
	if whole, err := strconv.ParseInt(text, 10, 64); err == nil {
		return whole
	}
	number, err := strconv.ParseFloat(text, 64)
	if err != nil {
		p.fail("a number, an enum value, or a string in single quotes")
	}
	return number
}
