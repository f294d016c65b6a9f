package config

import (
	"time"

	"github.com/spf13/pflag"

	"github.com/fleetgraph/fleetgraph/internal/duration"
)

// DurationVar is pflag's DurationVar with days and weeks as units.
func DurationVar(flags *pflag.FlagSet, target *time.Duration, name string, value time.Duration, usage string) {
	*target = value
	flags.Var((*durationValue)(target), name, usage)
}

type durationValue time.Duration

func (d *durationValue) String() string { return time.Duration(*d).String() }
func (d *durationValue) Type() string   { return "DURATION" }

func (d *durationValue) Set(text string) error {
	value, err := duration.Parse(text)
	if err != nil {
		return err
	}
	*d = durationValue(value)
	return nil
}
