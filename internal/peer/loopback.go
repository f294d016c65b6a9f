package peer

import (
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"strings"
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
		host = "127.0.0.1" // A resolver could map the name to another address.
	}
	return net.JoinHostPort(host, port), nil
}

// IsLoopbackHost reports whether the host of a URL, with or without a port, is this machine.
func IsLoopbackHost(hostPort string) bool { return isLoopback((&url.URL{Host: hostPort}).Hostname()) }

func isLoopback(host string) bool {
	if ip, err := netip.ParseAddr(host); err == nil {
		return ip.IsLoopback()
	}
	host = strings.ToLower(host)
	return host == "localhost" || strings.HasSuffix(host, ".localhost")
}
