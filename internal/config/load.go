package config

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/fleetgraph/fleetgraph/internal/access"
)

// Load fills in what the command line left unset, from the environment and then from the config file,
// and validates the result. Call it after the flags have been parsed.
func (c *Config) Load() error {
	if err := applyEnvironment(c.Flags); err != nil {
		return err
	}
	if c.File != "" {
		if err := c.applyFile(c.Flags); err != nil {
			return fmt.Errorf("config file %s: %w", c.File, err)
		}
	}
	return c.validate()
}

func (c *Config) setPrefix(cluster, key, prefix string) {
	if c.Access.Prefixes == nil {
		c.Access.Prefixes = map[string]access.Prefixes{}
	}
	prefixes := c.Access.Prefixes[cluster]
	if key == "user-prefix" {
		prefixes.User = prefix
	} else {
		prefixes.Group = prefix
	}
	c.Access.Prefixes[cluster] = prefixes
}

// VariableName returns the environment variable that stands for a flag.
func VariableName(flag string) string {
	return "FLEETGRAPH_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

func applyEnvironment(flags *pflag.FlagSet) error {
	var errs []error
	flags.VisitAll(func(flag *pflag.Flag) {
		name := VariableName(flag.Name)
		text := os.Getenv(name)
		if text == "" || !isSetting(flag) {
			return
		}
		values := []string{text}
		switch {
		case flag.Name == FlagKubeconfig:
			values = filepath.SplitList(text) // As in $KUBECONFIG.
		case IsList(flag):
			values = strings.Split(text, ",")
		}
		for i := range values {
			values[i] = strings.TrimSpace(values[i])
		}
		if err := setUnlessSet(flag, slices.DeleteFunc(values, func(v string) bool { return v == "" })); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", name, err))
		}
	})
	return errors.Join(errs...)
}

// setUnlessSet leaves alone a flag that a stronger source has set, so a list
// comes whole from one source.
func setUnlessSet(flag *pflag.Flag, values []string) error {
	if flag.Changed {
		return nil
	}
	for _, value := range values {
		if err := flag.Value.Set(value); err != nil {
			if flag.Value.Type() == "bool" {
				return fmt.Errorf("want true or false, got %q", value)
			}
			return err
		}
		flag.Changed = true
	}
	return nil
}

func isSetting(flag *pflag.Flag) bool {
	return flag != nil && flag.Name != "help"
}

// IsList reports whether a flag is repeatable.
func IsList(flag *pflag.Flag) bool {
	_, ok := flag.Value.(pflag.SliceValue)
	return ok
}
