package main

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/fleetgraph/fleetgraph/cache/redis"
	"github.com/fleetgraph/fleetgraph/internal/access"
	"github.com/fleetgraph/fleetgraph/internal/fleet"
	"github.com/fleetgraph/fleetgraph/internal/server"
)

const (
	flagConfig     = "config"
	flagKubeconfig = "kubeconfig"
)

// config holds the settings of `serve`. The flags are the one list of them:
// variables and the file's keys take their names and their parsers from it.
type config struct {
	kubeconfigs  []string
	contexts     []string
	namespaces   []string
	listen       string
	auth         string
	access       access.Options
	tlsCertFile  string
	limits       server.Limits
	allowList    string
	tlsKeyFile   string
	allowOrigins []string
	watchSecrets bool
	enable       enabled
	file         string
	redis        redis.Options
	history      time.Duration
	logLevel     slog.Level
	log          logConfig
	monitor      monitorConfig
	state        stateConfig
	hub          fleet.HubOptions
	// labels holds each cluster's labels by its name. Only the file sets it.
	labels map[string]map[string]string
}

func (c *config) addFlags(flags *pflag.FlagSet) {
	flags.SortFlags = false
	flags.StringArrayVar(&c.kubeconfigs, flagKubeconfig, nil, "kubeconfig `FILE`; repeatable (default $KUBECONFIG, ~/.kube/config, or in-cluster)")
	flags.StringArrayVar(&c.contexts, "context", nil, "serve only the context `NAME`; repeatable (default all)")
	flags.StringArrayVar(&c.namespaces, "namespace", nil, "where a cluster-wide list is forbidden, watch the namespace `NAME` beside the context's; repeatable")
	flags.StringVar(&c.listen, "listen", "127.0.0.1:8080", "`ADDR` to listen on; port 0 picks a free one")
	c.addAccessFlags(flags)
	flags.StringArrayVar(&c.allowOrigins, "allow-origin", nil, "web `ORIGIN` whose pages may call the gateway; repeatable")
	flags.BoolVar(&c.watchSecrets, "watch-secrets", false, "watch Secrets too, without their values")
	c.addHistoryFlag(flags)
	c.enable.addFlags(flags)
	c.state.addFlags(flags)
	c.addDiscoveryFlags(flags)
	c.addRedisFlags(flags)
	flags.StringVar(&c.file, flagConfig, "", "YAML or JSON `FILE` of settings and cluster labels")
	flags.TextVar(&c.logLevel, "log-level", slog.LevelInfo, "`LEVEL` of the log: debug, info, warn or error")
	c.log.addFlags(flags)
	c.monitor.addFlags(flags)
	c.addLimitFlags(flags)
}

// resolve fills what the command line left unset from the environment, then
// from the file, and checks the result.
func (c *config) resolve(flags *pflag.FlagSet) error {
	if err := applyEnvironment(flags); err != nil {
		return err
	}
	if c.file != "" {
		if err := c.applyFile(flags); err != nil {
			return fmt.Errorf("config file %s: %w", c.file, err)
		}
	}
	return c.checkAccess(flags)
}

func variableName(flag string) string {
	return "FLEETGRAPH_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

func applyEnvironment(flags *pflag.FlagSet) error {
	var errs []error
	flags.VisitAll(func(flag *pflag.Flag) {
		name := variableName(flag.Name)
		text := os.Getenv(name)
		if text == "" || !isSetting(flag) {
			return
		}
		values := []string{text}
		switch {
		case flag.Name == flagKubeconfig:
			values = filepath.SplitList(text) // As in $KUBECONFIG.
		case isList(flag):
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

func isList(flag *pflag.Flag) bool {
	_, ok := flag.Value.(pflag.SliceValue)
	return ok
}
