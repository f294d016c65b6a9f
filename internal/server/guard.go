package server

import (
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/rs/cors"
)

// LoopbackAddress returns the IP address and port to bind for addr, or an
// error if that would let other machines connect.
func LoopbackAddress(addr string) (string, error) {
	host, port, err := net.SplitHostPort(addr)
	if err != nil {
		return "", fmt.Errorf("want HOST:PORT, such as 127.0.0.1:8080: %w", err)
	}
	if !isLoopback(host) {
		return "", fmt.Errorf("%q is not a loopback address, and without authentication whoever reaches it would have your rights; use %s",
			addr, net.JoinHostPort("127.0.0.1", port))
	}
	if _, err := netip.ParseAddr(host); err != nil {
		host = "127.0.0.1" // Leave no say to a resolver.
	}
	return net.JoinHostPort(host, port), nil
}

func isLoopback(host string) bool {
	if ip, err := netip.ParseAddr(host); err == nil {
		return ip.IsLoopback()
	}
	host = strings.ToLower(host)
	return host == "localhost" || strings.HasSuffix(host, ".localhost")
}

// guard keeps the pages of other sites away from a server that trusts the
// owner's browser. Origin gives away a page that calls across origins. Host gives
// away one that has pointed its own name at loopback (DNS rebinding).
type guard struct {
	origins map[string]bool
	// hosts holds the host names of origins, so that a proxy can be listed.
	hosts map[string]bool
	// anyHost is set where callers need a token, which a rebound name does not get a page.
	anyHost bool
}

func newGuard(allowed []string) (*guard, error) {
	g := &guard{origins: map[string]bool{}, hosts: map[string]bool{}}
	for _, text := range allowed {
		origin, err := parseOrigin(text)
		if err != nil {
			return nil, err
		}
		g.origins[origin.String()] = true
		g.hosts[origin.Hostname()] = true
	}
	return g, nil
}

// parseOrigin returns an origin the way a browser writes it.
func parseOrigin(text string) (*url.URL, error) {
	if strings.Contains(text, "*") {
		return nil, fmt.Errorf("allowed origin %q: a wildcard would let other sites read your clusters; list each origin", text)
	}
	bare := strings.TrimSuffix(strings.ToLower(text), "/")
	u, err := url.Parse(bare)
	if err != nil || u.Hostname() == "" || bare != u.Scheme+"://"+u.Host {
		return nil, fmt.Errorf("allowed origin %q: want SCHEME://HOST[:PORT], such as http://localhost:5173", text)
	}
	switch u.Scheme {
	case "http":
		u.Host = strings.TrimSuffix(u.Host, ":80")
	case "https":
		u.Host = strings.TrimSuffix(u.Host, ":443")
	}
	return u, nil
}

func (g *guard) allowsHost(hostPort string) bool {
	host := (&url.URL{Host: strings.ToLower(hostPort)}).Hostname()
	return g.anyHost || isLoopback(host) || g.hosts[host]
}

func (g *guard) allowsOrigin(r *http.Request, origin string) bool {
	return g.origins[origin] || strings.EqualFold(origin, "https://"+r.Host) || r.TLS == nil && strings.EqualFold(origin, "http://"+r.Host)
}

// wrap refuses before next runs. CORS alone would only hide the answer, and
// does not apply to websockets.
func (g *guard) wrap(next http.Handler, refuse func(http.ResponseWriter, *http.Request, *refusal)) http.Handler {
	next = cors.New(cors.Options{
		AllowOriginVaryRequestFunc: func(r *http.Request, origin string) (bool, []string) {
			return g.allowsOrigin(r, origin), nil
		},
		AllowedMethods:   []string{http.MethodGet, http.MethodPost},
		AllowedHeaders:   []string{"*"},
		ExposedHeaders:   []string{"Retry-After", "WWW-Authenticate"},
		AllowCredentials: true,
		MaxAge:           600,
	}).Handler(next)

	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch origin := r.Header.Get("Origin"); {
		case !g.allowsHost(r.Host):
			refuse(w, r, refusef(http.StatusForbidden, "host %q is neither loopback nor the host of an origin listed with --allow-origin", r.Host))
		case origin != "" && !g.allowsOrigin(r, origin):
			refuse(w, r, refusef(http.StatusForbidden, "origin %q is not listed with --allow-origin", origin))
		default:
			next.ServeHTTP(w, r)
		}
	})
}
