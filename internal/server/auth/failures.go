package auth

import (
	"crypto/sha256"
	"net/netip"
	"sync"

	"golang.org/x/time/rate"
	"k8s.io/utils/lru"

	"github.com/fleetgraph/fleetgraph/internal/admission"
	"github.com/fleetgraph/fleetgraph/internal/secret"
)

// maxRemembered bounds the addresses, and the valid tokens, that a failureLimiter knows.
const maxRemembered = 20_000

// failureLimiter limits the invalid tokens that an address may have checked. A token that was valid
// the last time is exempt, so that one faulty client does not lock out the others behind the same proxy.
type failureLimiter struct {
	perSecond int
	// valid is keyed by digest, so that it retains no token.
	valid *lru.Cache

	mu        sync.Mutex
	byNetwork *lru.Cache
}

func newFailureLimiter(perSecond int) *failureLimiter {
	return &failureLimiter{perSecond: perSecond, valid: lru.New(maxRemembered), byNetwork: lru.New(maxRemembered)}
}

// network returns what one client can be assumed to own: an IPv4 address, or an IPv6 /64.
func network(remoteAddr string) netip.Prefix {
	peer, _ := netip.ParseAddrPort(remoteAddr) // Peers without an address count as one.
	addr := peer.Addr().Unmap()
	prefix, _ := addr.Prefix(min(addr.BitLen(), 64))
	return prefix
}

func digest(token secret.Value) [sha256.Size]byte { return sha256.Sum256([]byte(token.Reveal())) }

// blocks reports whether a token from this address is to be rejected without being checked.
func (f *failureLimiter) blocks(remoteAddr string, token secret.Value) bool {
	limiter, failed := f.byNetwork.Get(network(remoteAddr))
	if !failed || limiter.(*rate.Limiter).Tokens() >= 1 {
		return false
	}
	_, valid := f.valid.Get(digest(token))
	return !valid
}

func (f *failureLimiter) accepted(token secret.Value) { f.valid.Add(digest(token), nil) }

func (f *failureLimiter) rejected(remoteAddr string, token secret.Value) {
	f.valid.Remove(digest(token))
	f.mu.Lock()
	defer f.mu.Unlock()
	limiter, known := f.byNetwork.Get(network(remoteAddr))
	if !known {
		limiter = admission.NewRateLimiter(f.perSecond)
		f.byNetwork.Add(network(remoteAddr), limiter)
	}
	limiter.(*rate.Limiter).Reserve() // Unlike Allow, this also counts concurrent checks that passed the limit.
}
