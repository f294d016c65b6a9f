package access

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/client-go/rest"

	"github.com/fleetgraph/fleetgraph/internal/code"
)

const authenticatedGroup = "system:authenticated"

// UnauthenticatedGroup marks the impersonation of a caller who is not in
// system:authenticated. An API server adds that group unless this one is named.
const UnauthenticatedGroup = "system:unauthenticated"

// reserved reports whether a name is of those that Kubernetes or kubeadm binds
// to roles in every cluster, such as system:masters and kubeadm:cluster-admins.
func reserved(name string) bool {
	return strings.HasPrefix(name, "system:") || strings.HasPrefix(name, "kubeadm:")
}

// Identity is who a token says that its bearer is.
type Identity struct {
	User, UID string
	Groups    []string
	Extra     map[string][]string
}

// Caller is whoever sent an operation. It is immutable.
type Caller struct {
	// Identity is empty for the local caller, who acts with the gateway's own credentials.
	Identity
	// Admin callers see hosts and raw errors, and may change the registry.
	Admin bool

	gate *Gate
	key  string
	// expires is when the token does, or zero if it does not say.
	expires time.Time
}

func (g *Gate) newCaller(id Identity, expires time.Time) *Caller {
	id.Groups = slices.Compact(slices.Sorted(slices.Values(id.Groups)))
	encoded, err := json.Marshal(id)
	if err != nil {
		panic(err) // strings always encode
	}
	admin := slices.ContainsFunc(id.Groups, func(group string) bool { return slices.Contains(g.opts.AdminGroups, group) })
	return &Caller{Identity: id, Admin: admin, gate: g, key: fmt.Sprintf("%x", sha256.Sum256(encoded)), expires: expires}
}

// Local reports whether the caller acts with the gateway's own credentials, as under --auth none.
func (c *Caller) Local() bool { return c.key == "" }

// Mode returns how the caller was authenticated.
func (c *Caller) Mode() Mode {
	if c.gate == nil {
		return ModeNone
	}
	return c.gate.opts.Mode
}

// Key is equal for callers with the same identity, on every replica. It is empty for the local caller.
func (c *Caller) Key() string { return c.key }

// Rights returns the caller's rights for one operation, whose waits end with ctx.
func (c *Caller) Rights(ctx context.Context) Rights {
	if c.Local() {
		return everything{c, ctx}
	}
	return newReviewed(ctx, c)
}

// in returns who the caller is in a cluster. One cluster's word cannot grant a
// reserved name's rights in another, so only the cluster that vouched for such
// a name is told it. A user whose name does not count is nobody there: the
// identity is empty, and in no group.
func (c *Caller) in(cluster string) Identity {
	if !c.countsIn(cluster) {
		return Identity{}
	}
	prefixes := c.gate.opts.Prefixes[cluster]
	// Extras go everywhere, since they can narrow a token's rights.
	id := Identity{User: prefixes.User + c.User, Extra: c.Extra}
	// A prefix lets a cluster bind another's service accounts. It must not give every pod there what this one opens to its users.
	if c.gate.counts(c.User, cluster) {
		id.Groups = []string{authenticatedGroup}
	}
	if c.gate.reviewsTokens(cluster) {
		id.UID = c.UID
	}
	for _, group := range c.Groups {
		if group != authenticatedGroup && c.gate.counts(prefixes.Group+group, cluster) {
			id.Groups = append(id.Groups, prefixes.Group+group)
		}
	}
	return id
}

func (c *Caller) countsIn(cluster string) bool {
	return c.gate.counts(c.gate.opts.Prefixes[cluster].User+c.User, cluster)
}

// counts reports whether a cluster may be told a name.
func (g *Gate) counts(name, cluster string) bool {
	// A header loses the space around its value, and with it the name would become another.
	return name != "" && name == strings.TrimSpace(name) && (!reserved(name) || g.reviewsTokens(cluster))
}

func (g *Gate) reviewsTokens(cluster string) bool {
	return g.opts.Mode == ModeKubernetes && cluster == g.opts.AuthCluster
}

// Impersonation returns what makes a request to a cluster the caller's own.
// The gateway reaches the cluster by own, which the local caller's requests keep to.
func (c *Caller) Impersonation(cluster string, own *rest.Config) (rest.ImpersonationConfig, error) {
	if c.Local() {
		return own.Impersonate, nil
	}
	// A request has one identity. To put the caller's in place of the
	// kubeconfig's would use credentials that the operator meant to hold back.
	if as := own.Impersonate; as.UserName != "" || as.UID != "" || len(as.Groups)+len(as.Extra) > 0 {
		return rest.ImpersonationConfig{}, code.Errorf(code.Forbidden,
			"cluster %q: the gateway's kubeconfig itself impersonates a user, so it cannot act in your name", cluster)
	}
	id := c.in(cluster)
	if id.User == "" {
		// Without a name the request would be the gateway's own.
		return rest.ImpersonationConfig{}, code.Errorf(code.Forbidden, "the name %q does not count in cluster %q", c.User, cluster)
	}
	if !slices.Contains(id.Groups, authenticatedGroup) {
		id.Groups = append(id.Groups, UnauthenticatedGroup)
	}
	return rest.ImpersonationConfig{UserName: id.User, UID: id.UID, Groups: id.Groups, Extra: id.Extra}, nil
}

type contextKey struct{}

// NewContext returns a context that carries the caller.
func NewContext(ctx context.Context, c *Caller) context.Context {
	return context.WithValue(ctx, contextKey{}, c)
}

// FromContext returns the caller, or nil if nobody was authenticated.
func FromContext(ctx context.Context) *Caller {
	c, _ := ctx.Value(contextKey{}).(*Caller)
	return c
}
