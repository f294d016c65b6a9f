package access

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/client-go/rest"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/code"
	"github.com/fleetgraph/fleetgraph/internal/memory"
)

// Mode is how callers are authenticated.
type Mode string

// The modes.
const (
	// ModeNone gives every caller the gateway's own rights.
	ModeNone Mode = "none"
	// ModeKubernetes sends tokens to one cluster's TokenReview.
	ModeKubernetes Mode = "kubernetes"
	// ModeOIDC verifies tokens against an issuer's keys.
	ModeOIDC Mode = "oidc"
)

// DefaultGrace is the default of [Options.Grace].
const DefaultGrace = 10 * time.Minute

// Clusters is what a gate needs of the fleet.
type Clusters interface {
	// Client returns the gateway's own way to a cluster.
	Client(cluster string) (*rest.Config, *http.Client, error)
	// Want has a kind watched, or kept watched.
	Want(cluster string, kind cache.Kind, namespaces ...string)
}

// Prefixes are put before a caller's names in one cluster.
type Prefixes struct{ User, Group string }

// Options configures a [Gate].
type Options struct {
	// Mode defaults to ModeNone.
	Mode Mode
	// AuthCluster reviews the tokens under ModeKubernetes. It may be left out if there is only one cluster.
	AuthCluster string
	// Audiences are those of which a token must have one. ModeOIDC needs them;
	// under ModeKubernetes the default is the API server's own.
	Audiences []string
	OIDC      OIDCOptions
	// AdminGroups are the groups whose members are admins.
	AdminGroups []string
	// Prefixes is by cluster name.
	Prefixes map[string]Prefixes
	// Grace is how old a verdict, or a token's review, may grow while its
	// cluster gives no new one. After that the caller is denied.
	Grace time.Duration
	// Configs returns how the gateway reaches a cluster. If it is set, impersonation is on: what
	// a caller may not be shown from the cache is fetched in their name.
	Configs func(cluster string) (*rest.Config, bool)
	// Memory is charged for what is fetched. By default it has no limit.
	Memory *memory.Budget
	// Logger defaults to slog's default.
	Logger *slog.Logger
}

// Gate authenticates callers and keeps the clusters' verdicts on them. It is safe for concurrent use.
type Gate struct {
	opts     Options
	store    *cache.Store
	clusters Clusters
	local    *Caller
	tokens   *tokens
	queues   queues
	fetched  fetchedBytes

	// doubts counts the times that any verdicts were dropped.
	doubts atomic.Uint64

	mu     sync.RWMutex
	courts map[uint64]*court
}

// New returns a gate over the store's clusters. It contacts nothing.
func New(store *cache.Store, clusters Clusters, opts Options) (*Gate, error) {
	opts.Mode, opts.Grace, opts.Logger = cmp.Or(opts.Mode, ModeNone), cmp.Or(opts.Grace, DefaultGrace), cmp.Or(opts.Logger, slog.Default())
	g := &Gate{opts: opts, store: store, clusters: clusters, courts: map[uint64]*court{}}
	g.queues.byUser, g.fetched.byUser = map[string]*queue{}, map[string]int64{}
	g.fetched.budget = cmp.Or(opts.Memory, memory.NewBudget(memory.Unlimited))
	g.local = &Caller{Admin: true, gate: g}
	var verify verifier
	var err error
	switch opts.Mode {
	case ModeNone:
		return g, nil
	case ModeKubernetes:
		verify, err = g.reviewToken, g.pickAuthCluster()
	case ModeOIDC:
		verify, err = newOIDCVerifier(&g.opts)
	default:
		err = fmt.Errorf("--auth %q is not one of none, kubernetes and oidc", opts.Mode)
	}
	if err != nil {
		return nil, err
	}
	g.tokens = newTokens(g, verify)
	g.wantRules(store.Snapshot())
	return g, nil
}

func (g *Gate) pickAuthCluster() error {
	snapshot := g.store.Snapshot()
	// Whoever could register the cluster that reviews tokens would be sent everyone's, and could be anyone.
	own := slices.DeleteFunc(slices.Clone(snapshot.Clusters), func(c *cache.Cluster) bool { return c.Profile.Source == cache.FromRegistry })
	switch name := g.opts.AuthCluster; {
	case len(own) == 0:
		return errors.New("--auth kubernetes needs a cluster from a kubeconfig, or the one that it runs in, to review the tokens")
	case name == "" && len(own) == 1:
		g.opts.AuthCluster = own[0].Name
	case name == "":
		return errors.New("--auth kubernetes needs --auth-cluster, to say which cluster reviews the tokens")
	case snapshot.Cluster(name) == nil:
		return fmt.Errorf("--auth-cluster: there is no cluster %q", name)
	case !slices.Contains(own, snapshot.Cluster(name)):
		return fmt.Errorf("--auth-cluster: %q is a registered cluster, and those may not review tokens", name)
	}
	return nil
}

// Mode returns how callers are authenticated.
func (g *Gate) Mode() Mode { return g.opts.Mode }

// Authenticate returns the bearer of a token, which ModeNone ignores. Its
// errors have a Code, may be shown to the caller, and never hold the token.
func (g *Gate) Authenticate(ctx context.Context, token string) (*Caller, error) {
	if g.opts.Mode == ModeNone {
		return g.local, nil
	}
	return g.tokens.authenticate(ctx, token)
}

// recheckEvery is how often a stream's token is checked again.
const recheckEvery = 45 * time.Second

// Hold returns a context for a stream that the caller opened with this token.
// It ends with ctx, and also, with an error like Authenticate's as its cause,
// when the token expires or no longer stands for the same caller.
func (g *Gate) Hold(ctx context.Context, token string, caller *Caller) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	if !caller.Local() {
		go func() { cancel(g.awaitLapse(ctx, token, caller)) }()
	}
	return ctx, func() { cancel(nil) }
}

func (g *Gate) awaitLapse(ctx context.Context, token string, caller *Caller) error {
	for {
		wait := recheckEvery
		if left := time.Until(caller.expires); left > 0 {
			wait = min(wait, left)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(wait):
		}
		now, err := g.Authenticate(ctx, token)
		if err != nil {
			return err
		}
		if now.key != caller.key {
			return code.Errorf(code.Unauthenticated, "the token's user or groups have changed: connect again")
		}
	}
}
