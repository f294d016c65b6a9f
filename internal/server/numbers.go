package server

import (
	"encoding/json"
	"math"
	"strconv"
	"strings"
)

// wholeNumbers rewrites 1.0 and 1e3 as integers, in place. GraphQL counts them
// as such, since JSON has one kind of number, but gqlparser does not.
func wholeNumbers(value any) any {
	switch v := value.(type) {
	case map[string]any:
		for key, item := range v {
			v[key] = wholeNumbers(item)
		}
	case []any:
		for i, item := range v {
			v[i] = wholeNumbers(item)
		}
	case json.Number:
		if f, err := v.Float64(); err == nil && f == math.Trunc(f) && math.Abs(f) < 1<<53 && strings.ContainsAny(string(v), ".eE") {
			return json.Number(strconv.FormatInt(int64(f), 10))
		}
	}
	return value
}
