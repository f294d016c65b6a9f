// Package peer recognizes loopback addresses, and finds which account of this machine is at the
// other end of a loopback TCP connection, by asking the kernel who owns that end's socket.
package peer

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"sync"
)

const rootUID = 0

var errNoSocket = errors.New("no process on this machine holds the other end of the connection")

// socket names one end of a TCP connection by its own address and its peer's.
type socket struct{ local, remote netip.AddrPort }

// newSocket normalizes IPv4-mapped addresses, so that sockets of either family compare equal.
func newSocket(local, remote netip.AddrPort) socket {
	plain := func(a netip.AddrPort) netip.AddrPort {
		return netip.AddrPortFrom(a.Addr().Unmap().WithZone(""), a.Port())
	}
	return socket{plain(local), plain(remote)}
}

// uidOf returns the account that owns the other end of conn.
func uidOf(conn net.Conn) (int, error) {
	ours, okOurs := conn.LocalAddr().(*net.TCPAddr)
	theirs, okTheirs := conn.RemoteAddr().(*net.TCPAddr)
	if !okOurs || !okTheirs {
		return 0, errors.New("the connection is not TCP")
	}
	return owner(newSocket(theirs.AddrPort(), ours.AddrPort()))
}

// check refuses a peer that is neither the account self nor root.
func check(conn net.Conn, self int) error {
	uid, err := uidOf(conn)
	if err != nil {
		return fmt.Errorf("cannot determine which account opened this connection: %w", err)
	}
	if uid != self && uid != rootUID {
		return fmt.Errorf("this connection comes from uid %d, and only the gateway's own account and root are served", uid)
	}
	return nil
}

type contextKey struct{}

// NewContext prepares [Check] for a connection. It suits http.Server's ConnContext.
func NewContext(ctx context.Context, conn net.Conn) context.Context {
	return context.WithValue(ctx, contextKey{}, sync.OnceValue(func() error { return check(conn, os.Geteuid()) }))
}

// Check returns nil only if the connection of ctx comes from this process's
// account or from root. The kernel is asked once for each connection.
func Check(ctx context.Context) error {
	checked, ok := ctx.Value(contextKey{}).(func() error)
	if !ok {
		return errors.New("cannot determine which account sent the request: it has no connection")
	}
	return checked()
}

// Probe connects to itself, and returns why [Check] cannot work on this system, if it cannot.
func Probe(host netip.Addr) error {
	ln, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(netip.AddrPortFrom(host, 0)))
	if err != nil {
		return err
	}
	defer func() { _ = ln.Close() }()
	conn, err := net.Dial("tcp", ln.Addr().String())
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	uid, err := owner(newSocket(conn.LocalAddr().(*net.TCPAddr).AddrPort(), conn.RemoteAddr().(*net.TCPAddr).AddrPort()))
	if err == nil && uid != os.Geteuid() {
		return fmt.Errorf("the kernel gives uid %d as the owner of a socket of uid %d", uid, os.Geteuid())
	}
	return err
}
