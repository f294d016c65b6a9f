package redis

import (
	"context"
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"strings"
	"time"

	goredis "github.com/redis/go-redis/v9"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fleetgraph/fleetgraph/cache"
)

const (
	// formatVersion covers the keys, the scripts and the encoding of ops and
	// fields. Replicas of different versions keep apart, and each lists afresh.
	formatVersion = 3
	// leaseTTL is how long a dead holder's clusters go unwatched.
	leaseTTL = 5 * time.Second
	// keepTTL is how long a cluster's keys outlast the last replica that serves it.
	keepTTL = 24 * time.Hour
)

var (
	//go:embed poll.lua
	pollSource string
	pollScript = goredis.NewScript(pollSource)
	//go:embed write.lua
	writeSource string
	writeScript = goredis.NewScript(writeSource)
)

// slot is one cluster's keys, as one replica uses them.
//
// The fields are the whole cluster, and the stream holds the latest edits of
// them. Each entry has a random link and names the one before, and the head
// names the last. A failover can lose acknowledged writes, and the chain shows it.
type slot struct {
	client  *Client
	replica string

	lease, head, fields, stream, members, wants string
}

func newSlot(client *Client, replica string, address ...string) *slot {
	key := func(part string) string { return client.Key(formatVersion, addressTag(address...), part) }
	return &slot{client, replica, key("lease"), key("head"), key("fields"), key("stream"), key("members"), key("wants")}
}

// addressTag returns the hash tag of a cluster's keys. Data from one server says nothing of another, whatever it is called.
func addressTag(address ...string) string {
	hash := sha256.Sum256([]byte(strings.Join(address, "\x00")))
	return fmt.Sprintf("cluster:%x", hash[:12])
}

func (s *slot) keys() []string {
	return []string{s.lease, s.head, s.fields, s.stream, s.members, s.wants}
}

// stance is what a replica is prepared to do with a lease. In all of them, a
// replica that reaches the cluster is preferred to one that does not.
type stance string

const (
	// look takes none, and passes on any that it has.
	look stance = "look"
	// hold takes a free lease unless another replica has fewer, and keeps it.
	hold stance = "hold"
	// take is hold, but takes a free lease in any case.
	take stance = "take"
	// share is hold, but passes the lease to a replica that has at least two fewer.
	share stance = "share"
	// yield is hold, but passes the lease to a replica that has reached the cluster since this one began to fail.
	yield stance = "yield"
)

// presence is what a replica tells the others in a poll.
type presence struct {
	leases int64
	// reachedAt and failedAt are those of its [findings].
	reachedAt, failedAt time.Time
}

// millisecondsSince returns -1 for the zero time. Replicas tell ages, since their clocks may differ.
func millisecondsSince(t time.Time) int64 {
	if t.IsZero() {
		return -1
	}
	return time.Since(t).Milliseconds()
}

// liveness says what the lease's present holder has published.
type liveness string

const (
	// leftOver means nothing: any data is from an earlier term, and may be of any age.
	leftOver liveness = ""
	// liveReady and liveUnready give the state of the cluster that it last published.
	liveReady   liveness = "ready"
	liveUnready liveness = "unready"
)

// report is what a poll learns.
type report struct {
	holder, link string
	live         liveness
	origin       origin
	// wanted is the collections that other replicas have asked for. Only the holder is told.
	wanted []cache.Collection
}

func (s *slot) poll(ctx context.Context, stance stance, own presence, wants []cache.Collection) (report, error) {
	arguments := []any{
		s.replica, own.leases, leaseTTL.Milliseconds(), keepTTL.Milliseconds(), string(stance),
		millisecondsSince(own.reachedAt), millisecondsSince(own.failedAt),
	}
	for _, want := range wants {
		arguments = append(arguments, want.Namespace+"/"+want.Kind.String())
	}
	reply, err := WithTimeout(ctx, func(ctx context.Context) ([]string, error) {
		return pollScript.Run(ctx, s.client, s.keys(), arguments...).StringSlice()
	})
	if err != nil {
		return report{}, err
	}
	r := report{holder: reply[0], link: reply[1], live: liveness(reply[2]), origin: origin{reply[3], reply[4]}}
	for _, want := range reply[5:] {
		namespace, kind, _ := strings.Cut(want, "/")
		r.wanted = append(r.wanted, cache.Collection{Kind: schema.ParseGroupKind(kind), Namespace: namespace})
	}
	return r, nil
}

// place is a point in the chain.
type place struct {
	link string
	// entry is the stream's ID for it.
	entry string
	// whole says that the fields are a complete snapshot there.
	whole bool
	// origin is that of the data there.
	origin origin
}

var errBroken = errors.New("the published data does not continue from what was read")

func (s *slot) readHead(ctx context.Context) (place, error) {
	head, err := WithTimeout(ctx, func(ctx context.Context) (map[string]string, error) { return s.client.HGetAll(ctx, s.head).Result() })
	return place{head["link"], head["entry"], head["whole"] == "1", origin{head["identity"], head["authority"]}}, err
}

// read passes the ops of the entries after at to apply, and moves at along. It
// waits up to block for one if that is positive, and returns how many there were.
func (s *slot) read(ctx context.Context, at *place, block time.Duration, apply func([]cache.Op, origin) error) (int, error) {
	if block < time.Millisecond {
		block = -1 // zero would wait for ever
	}
	streams, err := WithTimeout(ctx, func(ctx context.Context) ([]goredis.XStream, error) {
		return s.client.XRead(ctx, &goredis.XReadArgs{Streams: []string{s.stream, at.entry}, Count: entriesPerRead, Block: block}).Result()
	})
	if errors.Is(err, goredis.Nil) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	for _, message := range streams[0].Messages {
		text := func(name string) string {
			value, _ := message.Values[name].(string)
			return value
		}
		ops, err := cache.DecodeOps([]byte(text("ops")))
		if err != nil || len(ops) == 0 || text("previous") != at.link {
			return 0, errBroken
		}
		from := origin{text("identity"), text("authority")}
		if err := apply(ops, from); err != nil {
			return 0, errors.Join(errBroken, err)
		}
		*at = place{text("link"), message.ID, ops[len(ops)-1].Last(), from}
	}
	return len(streams[0].Messages), nil
}

const (
	entriesPerRead = 64
	fieldsPerScan  = 4000
)

// load returns the published cluster, or errBroken if there is none just now.
//
// A scan of the fields is not atomic, but the entries from before its start to
// after its end set again whatever changed meanwhile.
func (s *slot) load(ctx context.Context) (*cache.Dump, place, error) {
	at, err := s.readHead(ctx)
	if err != nil || at.entry == "" {
		return nil, at, errors.Join(err, errBroken)
	}
	fields, err := s.scan(ctx)
	if err != nil {
		return nil, at, err
	}
	// A scan of a key that is evicted meanwhile just ends early.
	if n, err := WithTimeout(ctx, func(ctx context.Context) (int64, error) { return s.client.Exists(ctx, s.fields).Result() }); n == 0 {
		return nil, at, errors.Join(err, errBroken)
	}
	end, err := s.readHead(ctx)
	reached := end.link == at.link
	for err == nil && (!reached || !at.whole) {
		var n int
		n, err = s.read(ctx, &at, pollEvery, func(ops []cache.Op, _ origin) error {
			reached = reached || at.link == end.link
			for _, op := range ops {
				if fields[op.Field] = op.Value; len(op.Value) == 0 {
					delete(fields, op.Field)
				}
			}
			return nil
		})
		if reached = reached || at.link == end.link; n == 0 && err == nil {
			err = errBroken
		}
	}
	if err != nil {
		return nil, at, err
	}
	image, err := cache.DecodeDump(fields)
	if err != nil {
		return nil, at, errors.Join(errBroken, err)
	}
	return image, at, nil
}

func (s *slot) scan(ctx context.Context) (map[string][]byte, error) {
	fields := map[string][]byte{}
	for cursor, first := uint64(0), true; first || cursor != 0; first = false {
		pairs, err := WithTimeout(ctx, func(ctx context.Context) (pairs []string, err error) {
			pairs, cursor, err = s.client.HScan(ctx, s.fields, cursor, "", fieldsPerScan).Result()
			return pairs, err
		})
		if err != nil {
			return nil, err
		}
		for i := 0; i+1 < len(pairs); i += 2 {
			fields[pairs[i]] = []byte(pairs[i+1])
		}
	}
	return fields, nil
}
