package redis

import (
	"context"
	"errors"
	"strings"
	"time"

	goredis "github.com/redis/go-redis/v9"
)

// Durability says whether a key without an expiry survives a restart of Redis.
type Durability uint8

// The kinds of durability.
const (
	// Undisclosed means that the server refuses to tell, as many managed services do.
	Undisclosed Durability = iota
	// AppendOnly means that every write is logged to disk.
	AppendOnly
	// Snapshots means that a write is safe from the next snapshot on.
	Snapshots
	// Volatile means that nothing is written to disk.
	Volatile
	// Evicting means that any key may be dropped when memory runs short.
	Evicting
)

// snapshotPoll is how often a snapshot in progress is polled.
const snapshotPoll = 20 * time.Millisecond

// Durability asks the server that holds a key. It fails only if that server does not answer.
func (c *Client) Durability(ctx context.Context, key string) (Durability, error) {
	return WithTimeout(ctx, func(ctx context.Context) (Durability, error) {
		server, err := c.serverOf(ctx, key)
		if err != nil {
			return Undisclosed, err
		}
		// A service that hides its configuration often still answers INFO.
		info, err := server.InfoMap(ctx).Result()
		if err != nil && !isRefusal(err) {
			return Undisclosed, err
		}
		switch memory := info["Memory"]; {
		case strings.HasPrefix(memory["maxmemory_policy"], "allkeys-") && memory["maxmemory"] != "0":
			return Evicting, nil
		case info["Persistence"]["aof_enabled"] == "1":
			return AppendOnly, nil
		}
		config := map[string]string{}
		for _, name := range []string{"appendonly", "save"} {
			values, err := server.ConfigGet(ctx, name).Result()
			if err != nil && !isRefusal(err) {
				return Undisclosed, err
			}
			value, disclosed := values[name]
			if !disclosed {
				return Undisclosed, nil
			}
			config[name] = value
		}
		switch {
		case config["appendonly"] == "yes":
			return AppendOnly, nil
		case config["save"] != "":
			return Snapshots, nil
		default:
			return Volatile, nil
		}
	})
}

// Snapshot has the server that holds a key write a snapshot with all earlier writes, and waits up to [Timeout] for it.
func (c *Client) Snapshot(ctx context.Context, key string) error {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	server, err := c.serverOf(ctx, key)
	if err != nil {
		return err
	}
	// A snapshot in progress may have begun before the write.
	if _, err := awaitSnapshot(ctx, server); err != nil {
		return err
	}
	if err := server.BgSave(ctx).Err(); err != nil {
		return err
	}
	succeeded, err := awaitSnapshot(ctx, server)
	if err == nil && !succeeded {
		return errors.New("the snapshot failed; see the Redis log")
	}
	return err
}

// awaitSnapshot waits until no snapshot is being written, and reports how the last one ended.
func awaitSnapshot(ctx context.Context, server *goredis.Client) (succeeded bool, err error) {
	for {
		info, err := server.InfoMap(ctx, "persistence").Result()
		if err != nil {
			return false, err
		}
		if status := info["Persistence"]; status["rdb_bgsave_in_progress"] != "1" {
			return status["rdb_last_bgsave_status"] == "ok", nil
		}
		time.Sleep(snapshotPoll)
	}
}

// serverOf returns the master that holds a key.
func (c *Client) serverOf(ctx context.Context, key string) (*goredis.Client, error) {
	if cluster, sharded := c.UniversalClient.(*goredis.ClusterClient); sharded {
		return cluster.MasterForKey(ctx, key)
	}
	return c.UniversalClient.(*goredis.Client), nil
}

// isRefusal reports whether the server has disabled a command, or denies it to this user.
func isRefusal(err error) bool {
	_, answered := errors.AsType[goredis.Error](err)
	return answered && (strings.HasPrefix(err.Error(), "NOPERM") || strings.HasPrefix(err.Error(), "ERR"))
}
