package peer

import (
	"net"
	"net/netip"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// connect returns the accepted end of a loopback connection, and the descriptor
// of the other, which is an IPv6 socket for any address that is written as IPv6.
func connect(tb testing.TB, host string) (accepted net.Conn, client *os.File) {
	addr := netip.MustParseAddr(host)
	ln, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(netip.AddrPortFrom(addr.Unmap(), 0)))
	require.NoError(tb, err)
	defer func() { _ = ln.Close() }()
	port := ln.Addr().(*net.TCPAddr).Port
	family, to := unix.AF_INET6, unix.Sockaddr(&unix.SockaddrInet6{Addr: addr.As16(), Port: port})
	if addr.Is4() {
		family, to = unix.AF_INET, &unix.SockaddrInet4{Addr: addr.As4(), Port: port}
	}
	fd, err := unix.Socket(family, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	require.NoError(tb, err)
	client = os.NewFile(uintptr(fd), "client")
	require.NoError(tb, unix.Connect(fd, to))
	accepted, err = ln.Accept()
	require.NoError(tb, err)
	tb.Cleanup(func() { _, _ = accepted.Close(), client.Close() })
	return accepted, client
}

func otherEnd(conn net.Conn) socket {
	return newSocket(conn.RemoteAddr().(*net.TCPAddr).AddrPort(), conn.LocalAddr().(*net.TCPAddr).AddrPort())
}

// stranger returns an account that is not root. Only root can give a socket away, so for others it is their own.
func stranger() int {
	if self := os.Geteuid(); self != rootUID {
		return self
	}
	return 4242
}

var lookups = map[string]func(socket) (int, error){"sock_diag": diagOwner, "proc": procOwner}

func TestKernelNamesTheOwnerOfAnOpenSocketOnly(t *testing.T) {
	for name, lookup := range lookups {
		for _, host := range []string{"127.0.0.1", "127.0.0.2", "::1", "::ffff:127.0.0.1"} {
			t.Run(name+"/"+host, func(t *testing.T) {
				accepted, client := connect(t, host)
				require.NoError(t, client.Chown(stranger(), -1))
				uid, err := lookup(otherEnd(accepted))
				require.NoError(t, err)
				assert.Equal(t, stranger(), uid)

				require.NoError(t, unix.Shutdown(int(client.Fd()), unix.SHUT_WR))
				uid, err = lookup(otherEnd(accepted))
				require.NoError(t, err, "a client may end its half and wait for the answer")
				assert.Equal(t, stranger(), uid)

				require.NoError(t, client.Close())
				_, err = lookup(otherEnd(accepted))
				assert.ErrorIs(t, err, errNoSocket, "the kernel reports a closed socket as root's")
			})
		}
	}
}

func TestListenerDoesNotPassForAPeer(t *testing.T) {
	ln, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer func() { _ = ln.Close() }()
	at := ln.Addr().(*net.TCPAddr).AddrPort()
	for name, lookup := range lookups {
		_, err := lookup(newSocket(at, at))
		assert.ErrorIs(t, err, errNoSocket, name)
	}
}

func TestOnlyOwnAccountPasses(t *testing.T) {
	accepted, client := connect(t, "127.0.0.1")
	require.NoError(t, Check(NewContext(t.Context(), accepted)))
	assert.Equal(t, os.Geteuid() == rootUID, check(accepted, stranger()+1) == nil, "another account's gateway serves root alone")
	require.NoError(t, client.Chown(stranger(), -1))
	assert.NoError(t, check(accepted, stranger()))
	assert.ErrorContains(t, check(accepted, stranger()+1), "only the gateway's own account and root")

	assert.Error(t, Check(t.Context()))
	piped, _ := net.Pipe()
	assert.ErrorContains(t, Check(NewContext(t.Context(), piped)), "not TCP")
	assert.NoError(t, Probe(netip.MustParseAddr("127.0.0.1")))
}

func BenchmarkOwner(b *testing.B) {
	accepted, _ := connect(b, "127.0.0.1")
	for name, lookup := range lookups {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				_, err := lookup(otherEnd(accepted))
				require.NoError(b, err)
			}
		})
	}
}
