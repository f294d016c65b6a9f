package config

import (
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/fleetgraph/fleetgraph/internal/duration"
	"github.com/fleetgraph/fleetgraph/internal/server"
)

// addLimitFlags leaves each limit zero until it is set, since some defaults depend on --auth.
func addLimitFlags(flags *pflag.FlagSet, l *server.Limits) {
	defaults := server.Limits{}.WithDefaults(true)
	add := func(name string, value pflag.Value, shown, usage string) {
		flags.Var(value, name, usage)
		flags.Lookup(name).DefValue = shown
	}
	count := func(name string, target *int, shown int, usage string) {
		add(name, limit[int]{target, "N", "a whole number", strconv.Atoi}, strconv.Itoa(shown), usage)
	}
	size := func(name string, target *int64, shown int64, usage string) {
		add(name, limit[int64]{target, "SIZE", "a size such as 8Mi", parseQuantity}, resource.NewQuantity(shown, resource.BinarySI).String(), usage)
	}
	period := func(name string, target *time.Duration, shown time.Duration, usage string) {
		add(name, limit[time.Duration]{target, "DURATION", "a duration such as 30s", duration.Parse}, shown.String(), usage)
	}
	size("max-request-size", &l.RequestBytes, defaults.RequestBytes, "most bytes in a request or a websocket message")
	count("max-tokens", &l.QueryTokens, defaults.QueryTokens, "most lexical tokens in a document")
	count("max-depth", &l.Depth, defaults.Depth, "deepest nesting of fields, through fragments")
	count("max-aliases", &l.Aliases, defaults.Aliases, "most aliases in an operation, through fragments")
	count("max-validation", &l.Validation, defaults.Validation, "most steps to validate a document")
	add("max-work", limit[int64]{&l.Work, "N", "a whole number", parseQuantity}, strconv.FormatInt(defaults.Work, 10), "most units of work in an operation; see extensions.cost")
	size("max-response-size", &l.ResponseBytes, defaults.ResponseBytes, "most bytes in a response")
	period("max-time", &l.Time, defaults.Time, "longest that an operation, or one run of a stream, may take")
	count("max-rate", &l.Rate, defaults.Rate, "most operations a second for one caller; no limit under --auth none")
	count("max-auth-failures", &l.AuthFailures, defaults.AuthFailures, "most bad tokens a second from one address")
	count("max-operations", &l.Operations, defaults.Operations, "most operations running at once")
	count("max-caller-operations", &l.CallerOperations, defaults.CallerOperations, "most operations running at once for one caller; 32 under --auth none")
	period("max-queue-time", &l.QueueTime, defaults.QueueTime, "longest that an operation waits for its turn")
	count("max-subscriptions", &l.Subscriptions, defaults.Subscriptions, "most subscriptions and live queries of one caller; 20000 under --auth none")
	size("max-stream-memory", &l.StreamBytes, defaults.StreamBytes, "most memory held by one caller's streams; by default at most a sixth of the memory limit, and no limit of its own under --auth none")
	count("max-socket-operations", &l.SocketOperations, defaults.SocketOperations, "most operations running on one websocket")
}

// limit is a flag's value that must be above zero.
type limit[T ~int | ~int64] struct {
	target            *T
	placeholder, want string
	parse             func(string) (T, error)
}

func (l limit[T]) String() string { return fmt.Sprint(*l.target) }
func (l limit[T]) Type() string   { return l.placeholder }

func (l limit[T]) Set(text string) error {
	value, err := l.parse(text)
	if err != nil || value <= 0 {
		return fmt.Errorf("want %s, above zero, got %q", l.want, text)
	}
	*l.target = value
	return nil
}

// parseQuantity reads a whole number as Kubernetes writes them. "8m", a slip for "8M", is a fraction.
func parseQuantity(text string) (int64, error) {
	quantity, err := resource.ParseQuantity(text)
	if err == nil && (quantity.CmpInt64(quantity.Value()) != 0 || quantity.Value() > 1<<50) {
		err = strconv.ErrRange
	}
	return quantity.Value(), err
}
