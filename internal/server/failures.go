package server

import (
	"crypto/sha256"
	"net/netip"
	"sync"

	"golang.org/x/time/rate"
	"k8s.io/utils/lru"
)

// remembered bounds the addresses, and the good tokens, that failures knows.
const remembered = 20_000

// failures limits the bad tokens that an address may have checked. A token
// that was good the last time is exempt, so that one faulty client does not
// lock out the others behind the same proxy.
type failures struct {
	perSecond int
	good      *lru.Cache

	mu        sync.Mutex
	byAddress *lru.Cache
}

func newFailures(perSecond int) *failures {
	return &failures{perSecond: perSecond, good: lru.New(remembered), byAddress: lru.New(remembered)}
}

// network returns what one client can be taken to own: an IPv4 address, or an IPv6 /64.
func network(remote string) netip.Prefix {
	peer, _ := netip.ParseAddrPort(remote) // Peers without an address count as one.
	addr := peer.Addr().Unmap()
	prefix, _ := addr.Prefix(min(addr.BitLen(), 64))
	return prefix
}

// blocks reports whether a token from this address is to be refused unchecked.
func (f *failures) blocks(remote, token string) bool {
	limiter, failed := f.byAddress.Get(network(remote))
	if !failed || limiter.(*rate.Limiter).Tokens() >= 1 {
		return false
	}
	_, good := f.good.Get(sha256.Sum256([]byte(token)))
	return !good
}

func (f *failures) accepted(token string) { f.good.Add(sha256.Sum256([]byte(token)), nil) }

func (f *failures) refused(remote, token string) {
	f.good.Remove(sha256.Sum256([]byte(token)))
	f.mu.Lock()
	defer f.mu.Unlock()
	limiter, known := f.byAddress.Get(network(remote))
	if !known {
		limiter = newLimiter(f.perSecond)
		f.byAddress.Add(network(remote), limiter)
	}
	limiter.(*rate.Limiter).Reserve() // Checks that were under way together run up a debt.
}
