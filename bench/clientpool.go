package main

import (
	"context"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/tidwall/gjson"
)

// subscription follows the pods that a label selector matches.
func subscription(selector string) string {
	return fmt.Sprintf(`subscription { pods(filter: {labelSelector: %q}) {
		reset synced changes { type id object { name statusText readyText restarts } } } }`, selector)
}

// inbox notes when one listener learned of each restart count. It is safe for concurrent use.
type inbox struct {
	mu       sync.Mutex
	arrivals []arrival
}

type arrival struct {
	restarts int
	at       time.Time
}

func (in *inbox) add(restarts int, at time.Time) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.arrivals = append(in.arrivals, arrival{restarts, at})
}

func (in *inbox) all() []arrival {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.arrivals
}

// clientPool is many subscribers of one gateway.
type clientPool struct {
	// inboxes holds what each subscriber got after its snapshot.
	inboxes []inbox
	// ctx ends with the first failure as its cause, or with leave.
	ctx     context.Context
	fail    context.CancelCauseFunc
	reading sync.WaitGroup
}

// gather subscribes n times, with perSocket operations to a websocket. It returns once every subscriber has
// its snapshot, which must have this many pods.
func (g *gateway) gather(ctx context.Context, n, perSocket, pods int, selector func(int) string) (*clientPool, error) {
	c := &clientPool{inboxes: make([]inbox, n)}
	c.ctx, c.fail = context.WithCancelCause(ctx)
	timeout := time.AfterFunc(patience, func() { c.fail(fmt.Errorf("%d subscribers did not sync in %v", n, patience)) })
	defer timeout.Stop()
	err := each(c.ctx, (n-1)/perSocket+1, func(ctx context.Context, i int) error {
		options := &websocket.DialOptions{Subprotocols: []string{"graphql-transport-ws"}}
		conn, _, err := websocket.Dial(ctx, g.url+"/graphql", options) //nolint:bodyclose // The library owns the body.
		if err != nil {
			return err
		}
		conn.SetReadLimit(-1)
		context.AfterFunc(c.ctx, func() { _ = conn.CloseNow() })
		s := &socket{clientPool: c, conn: conn, pods: pods, syncing: map[int]int{}, synced: make(chan struct{})}
		for id := i * perSocket; id < min(n, (i+1)*perSocket); id++ {
			s.syncing[id] = 0
		}
		c.reading.Go(func() { c.fail(s.run(selector)) })
		select {
		case <-s.synced:
			return nil
		case <-c.ctx.Done():
			return context.Cause(c.ctx)
		}
	})
	if err != nil {
		c.leave()
		return nil, err
	}
	return c, nil
}

func (c *clientPool) leave() {
	c.fail(nil)
	c.reading.Wait()
}

// socket is a graphql-transport-ws client. An operation's ID is its subscriber's number.
type socket struct {
	clientPool *clientPool
	conn       *websocket.Conn
	pods       int
	// syncing counts the pods so far of each unfinished snapshot; synced is closed when there is none.
	syncing map[int]int
	synced  chan struct{}
}

type message struct {
	Type    string            `json:"type"`
	ID      string            `json:"id,omitempty"`
	Payload map[string]string `json:"payload,omitempty"`
}

// run reads until the socket closes or something is wrong.
func (s *socket) run(selector func(int) string) error {
	// Closing the socket ends a read, at less cost for each message than a context that can end.
	ctx := context.Background()
	err := wsjson.Write(ctx, s.conn, message{Type: "connection_init"})
	for err == nil {
		var data []byte
		_, data, err = s.conn.Read(ctx)
		if err != nil {
			break
		}
		at, m := time.Now(), gjson.ParseBytes(data)
		switch m.Get("type").Str {
		case "next":
			err = s.receive(m, at)
		case "ping":
			err = wsjson.Write(ctx, s.conn, message{Type: "pong"})
		case "connection_ack":
			err = s.subscribe(ctx, selector)
		case "pong":
		default:
			err = fmt.Errorf("the gateway sent %s", data)
		}
	}
	return err
}

func (s *socket) subscribe(ctx context.Context, selector func(int) string) error {
	for id := range s.syncing {
		request := message{"subscribe", strconv.Itoa(id), map[string]string{"query": subscription(selector(id))}}
		if err := wsjson.Write(ctx, s.conn, request); err != nil {
			return err
		}
	}
	return nil
}

func (s *socket) receive(m gjson.Result, at time.Time) error {
	id, payload := int(m.Get("id").Int()), m.Get("payload.data.pods")
	if !payload.IsObject() {
		return fmt.Errorf("the gateway sent %s", m.Raw)
	}
	held, syncing := s.syncing[id]
	if !syncing {
		if payload.Get("reset").Bool() {
			return fmt.Errorf("subscriber %d was reset", id)
		}
		for _, change := range payload.Get("changes").ForEach {
			s.clientPool.inboxes[id].add(int(change.Get("object.restarts").Int()), at)
		}
		return nil
	}
	s.syncing[id] = held + int(payload.Get("changes.#").Int())
	if !payload.Get("synced").Bool() {
		return nil
	}
	if s.syncing[id] != s.pods {
		return fmt.Errorf("subscriber %d got a snapshot of %d pods, not %d", id, s.syncing[id], s.pods)
	}
	delete(s.syncing, id)
	if len(s.syncing) == 0 {
		close(s.synced)
	}
	return nil
}
