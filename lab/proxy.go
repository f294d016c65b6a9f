package lab

import (
	"net"
	"strings"
	"sync"

	"k8s.io/client-go/rest"
)

// Proxy forwards TCP from a loopback port, and can fail as a network does. It is safe for concurrent use.
type Proxy struct {
	listener net.Listener
	target   string
	running  sync.WaitGroup

	mu      sync.Mutex
	changed *sync.Cond
	mode    proxyMode
	conns   map[net.Conn]struct{}
}

type proxyMode int

const (
	forwarding proxyMode = iota
	cut
	silent
)

// NewProxy starts forwarding to the target, a host and port.
func NewProxy(target string) (*Proxy, error) {
	listener, err := net.Listen("tcp", loopback(0))
	if err != nil {
		return nil, err
	}
	p := &Proxy{listener: listener, target: target, conns: map[net.Conn]struct{}{}}
	p.changed = sync.NewCond(&p.mu)
	p.running.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			p.running.Go(func() { p.serve(conn) })
		}
	})
	return p, nil
}

// Proxy starts a proxy to the API server, and returns it with an administrator's configuration that uses it.
func (c *Cluster) Proxy() (*Proxy, *rest.Config, error) {
	p, err := NewProxy(strings.TrimPrefix(c.Config.Host, "https://"))
	if err != nil {
		return nil, nil, err
	}
	config := rest.CopyConfig(c.Config)
	config.Host = "https://" + p.Addr()
	return p, config, nil
}

// Addr is the host and port to connect to.
func (p *Proxy) Addr() string { return p.listener.Addr().String() }

// Cut closes every connection, and closes new ones as they come.
func (p *Proxy) Cut() { p.set(cut) }

// Silence keeps connections open and accepts new ones, but holds back all that is sent on them.
func (p *Proxy) Silence() { p.set(silent) }

// Restore forwards again, starting with what Silence held back.
func (p *Proxy) Restore() { p.set(forwarding) }

// Close ends the proxy and its connections.
func (p *Proxy) Close() {
	_ = p.listener.Close()
	p.Cut()
	p.running.Wait()
}

func (p *Proxy) set(mode proxyMode) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.mode = mode
	if mode == cut {
		for conn := range p.conns {
			_ = conn.Close()
		}
	}
	p.changed.Broadcast()
}

func (p *Proxy) serve(client net.Conn) {
	defer p.drop(client)
	if !p.admit(client) {
		return
	}
	server, err := net.Dial("tcp", p.target)
	if err != nil {
		return
	}
	defer p.drop(server)
	if p.admit(server) {
		p.running.Go(func() { p.pipe(client, server) })
		p.pipe(server, client)
	}
}

// admit records a connection, unless the proxy is cut.
func (p *Proxy) admit(conn net.Conn) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.conns[conn] = struct{}{}
	return p.mode != cut
}

func (p *Proxy) drop(conn net.Conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.conns, conn)
	_ = conn.Close()
}

func (p *Proxy) pipe(to, from net.Conn) {
	defer p.drop(to)
	buffer := make([]byte, 32<<10)
	for {
		n, readErr := from.Read(buffer)
		p.waitOutSilence() // The end of a connection is held back too.
		if _, err := to.Write(buffer[:n]); err != nil || readErr != nil {
			return
		}
	}
}

func (p *Proxy) waitOutSilence() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.mode == silent {
		p.changed.Wait()
	}
}
