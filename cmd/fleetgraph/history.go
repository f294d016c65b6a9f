package main

import (
	"context"
	"fmt"
	"log/slog"
	"sync"

	"github.com/spf13/pflag"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/cache/redis"
	"github.com/fleetgraph/fleetgraph/internal/history"
)

func (c *config) addHistoryFlag(flags *pflag.FlagSet) {
	durationVar(flags, &c.history, "history", history.DefaultRetention, "`DURATION` of usage history to keep, up to 7d; 0 keeps none")
}

// openHistory gives the store a history, and returns what keeps it until a context ends. The client may be nil.
func (c *config) openHistory(store *cache.Store, client *redis.Client, log *slog.Logger) (run func(context.Context), err error) {
	if c.history == 0 {
		return func(context.Context) {}, nil
	}
	if c.history < history.MinRetention || c.history > history.MaxRetention {
		return nil, fmt.Errorf("--history is %v, but must be 0, or from %v to %v", c.history, history.MinRetention, history.MaxRetention)
	}
	recorder := history.NewRecorder(store, c.history, log)
	return func(ctx context.Context) {
		var archiving sync.WaitGroup
		if client != nil {
			archiving.Go(func() { history.NewArchive(recorder, client).Run(ctx) })
		}
		recorder.Run(ctx)
		archiving.Wait()
	}, nil
}
