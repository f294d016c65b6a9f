package paths

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/fleetgraph/fleetgraph/internal/expression"
	"github.com/fleetgraph/fleetgraph/internal/value"
)

// operand is a predicate's constant, in each way that it can be read. The path's type decides between them.
type operand struct {
	// given is a Boolean, a number or a string.
	given value.Value
	// meaning is a number or a time, or absent.
	meaning value.Value
	// offset is set if the string is a duration.
	offset     time.Duration
	isDuration bool
}

func operandOf(constant any) (o operand, _ error) {
	switch c := constant.(type) {
	case bool:
		o.given = value.OfBool(c)
	case string:
		o.given = value.OfText(c)
		o.offset, o.isDuration = parseDuration(c)
	case int:
		o.given = value.OfNumber(c)
	case int64:
		o.given = value.OfNumber(c)
	case float64:
		o.given = value.OfNumber(c)
	case json.Number:
		number, err := c.Float64()
		if err != nil {
			return o, fmt.Errorf("%.100s is out of range", c)
		}
		o.given = value.OfNumber(number)
	default:
		return o, errors.New("it takes a string, a number or a Boolean; for any of several values use in, and for null use exists")
	}
	if meant := expression.Meaning(o.given); meant.Kind == value.Number || meant.Kind == value.Time {
		o.meaning = value.Value{Kind: meant.Kind, Number: meant.Number}
	}
	return o, nil
}

func (o operand) isSigned() bool { return strings.IndexAny(o.given.Text, "+-") == 0 }

func (o operand) String() string {
	if o.given.Kind == value.Text {
		return fmt.Sprintf("%.100q", o.given.Text)
	}
	return fmt.Sprintf("%.100s", o.given.String())
}

var daysSyntax = regexp.MustCompile(`^([+-]?)(\d{1,5})d(\d.*)?$`)

// parseDuration reads a duration as Go writes it, which may also begin with days, as in -1d12h.
func parseDuration(text string) (_ time.Duration, ok bool) {
	if parts := daysSyntax.FindStringSubmatch(text); parts != nil {
		days, _ := strconv.Atoi(parts[2]) // The syntax bounds it.
		text = parts[1] + strconv.Itoa(24*days) + "h" + parts[3]
	}
	duration, err := time.ParseDuration(text)
	return duration, err == nil && duration != math.MinInt64
}
