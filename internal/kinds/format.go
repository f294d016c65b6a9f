package kinds

import (
	"cmp"
	"crypto/sha256"
	_ "embed"
	"fmt"
	"strings"

	"github.com/fleetgraph/fleetgraph/cache"
)

// rulesSum has a line for each built-in kind, and one for [customRules]: a name, and a digest of the records that
// the rules make from fixed objects. A test fails when it is out of date, so a changed rule changes the format.
//
//go:embed rules.sum
var rulesSum string

// customRules is the name in [rulesSum] that stands for every kind without a line of its own.
const customRules = "custom"

func rulesDigest(name string) string {
	for line := range strings.Lines(rulesSum) {
		if digest, ok := strings.CutPrefix(line, name+" "); ok {
			return strings.TrimSpace(digest)
		}
	}
	return ""
}

// FormatOf names the way in which this process makes a kind's records: their codec, and the rules
// that their hot fields come from. It is for [cache.Options.Format], which keeps out records that
// another build made in another way.
func FormatOf(kind cache.Kind) string {
	k := Of(kind)
	rules := cmp.Or(rulesDigest(kind.String()), rulesDigest(customRules))
	format := fmt.Sprintf("codec=%s version=%s rules=%s/%s", k.Codec, k.Version, rules, k.RulesVersion)
	if !k.Has(Workload|RevealsWorkloads) && !k.RefersToAny {
		return format
	}
	// The terms for an object's controller, and for a reference to any kind, depend on which kinds are built in.
	digest := sha256.New()
	for _, other := range BuiltIn() {
		_, _ = fmt.Fprintln(digest, other.GroupKind, other.Namespaced, other.Has(Standard), other.Has(Workload)) // A hash never fails.
	}
	return fmt.Sprintf("%s kinds=%.6x", format, digest.Sum(nil))
}
