package main

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"time"

	"github.com/spf13/pflag"

	"github.com/fleetgraph/fleetgraph/internal/terminal"
)

// logConfig holds the settings of the log, besides its level.
type logConfig struct {
	format     string
	operations bool
}

func (c *logConfig) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&c.format, "log-format", "", "`FORMAT` of the log: text or json (default text)")
	flags.BoolVar(&c.operations, "log-operations", false, "log a line for each operation, without its document or variables")
}

// newLogger also makes the logger the default, so that what libraries print has the same form.
func (c *config) newLogger(to io.Writer) (log *slog.Logger, err error) {
	// slog leaves DEL as it is, and in JSON also C1 and the marks that reorder text.
	to, opts := terminal.Writer(to), &slog.HandlerOptions{Level: c.logLevel}
	switch c.log.format {
	case "", "text":
		log = slog.New(slog.NewTextHandler(to, opts))
	case "json":
		log = slog.New(slog.NewJSONHandler(to, opts))
	default:
		return nil, fmt.Errorf("--log-format %q is neither text nor json", c.log.format)
	}
	slog.SetDefault(log)
	return log, nil
}

// logAddress logs at any level, since a script that asked for port 0 has no other way to learn it.
func logAddress(log *slog.Logger, message, url string) {
	record := slog.NewRecord(time.Now(), slog.LevelInfo, message, 0)
	record.Add("url", url)
	_ = log.Handler().Handle(context.Background(), record) // There is nowhere to say that the log fails.
}
