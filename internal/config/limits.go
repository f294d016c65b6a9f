package config

import (
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/fleetgraph/fleetgraph/internal/admission"
	"github.com/fleetgraph/fleetgraph/internal/duration"
)

// addLimitFlags leaves each limit at zero until it is set, because some defaults depend on --auth.
func addLimitFlags(flags *pflag.FlagSet, l *admission.Limits) {
	defaults := admission.Limits{}.WithDefaults(true)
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
	size("max-request-size", &l.RequestBytes, defaults.RequestBytes, "maximum size of a request or WebSocket message")
	count("max-tokens", &l.QueryTokens, defaults.QueryTokens, "maximum number of lexical tokens in a document")
	count("max-depth", &l.Depth, defaults.Depth, "maximum nesting of fields, including fragments")
	count("max-aliases", &l.Aliases, defaults.Aliases, "maximum number of aliases in an operation, including fragments")
	count("max-validation", &l.Validation, defaults.Validation, "maximum number of steps to validate a document")
	add("max-work", limit[int64]{&l.Work, "N", "a whole number", parseQuantity}, strconv.FormatInt(defaults.Work, 10), "maximum cost of an operation; see extensions.cost")
	size("max-response-size", &l.ResponseBytes, defaults.ResponseBytes, "maximum size of a response")
	period("max-time", &l.Time, defaults.Time, "maximum time for an operation, or for one execution of a stream")
	count("max-rate", &l.Rate, defaults.Rate, "maximum operations per second for one caller; unlimited with --auth none")
	count("max-auth-failures", &l.AuthFailures, defaults.AuthFailures, "maximum failed authentications per second from one address")
	count("max-operations", &l.Operations, defaults.Operations, "maximum concurrent operations")
	count("max-caller-operations", &l.CallerOperations, defaults.CallerOperations, "maximum concurrent operations for one caller; 32 with --auth none")
	period("max-queue-time", &l.QueueTime, defaults.QueueTime, "maximum time that an operation waits in the queue")
	count("max-subscriptions", &l.Subscriptions, defaults.Subscriptions, "maximum subscriptions and live queries for one caller; 20000 with --auth none")
	size("max-stream-memory", &l.StreamBytes, defaults.StreamBytes, "maximum memory for one caller's streams; by default at most a sixth of the memory limit, and no separate limit with --auth none")
	count("max-socket-operations", &l.SocketOperations, defaults.SocketOperations, "maximum concurrent operations on one WebSocket")
}

// limit is a flag value that must be above zero.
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

// parseQuantity parses a whole Kubernetes quantity. It rejects fractions, which catches "8m" as a typo for "8M".
func parseQuantity(text string) (int64, error) {
	quantity, err := resource.ParseQuantity(text)
	if err == nil && (quantity.CmpInt64(quantity.Value()) != 0 || quantity.Value() > 1<<50) {
		err = strconv.ErrRange
	}
	return quantity.Value(), err
}
