package client

import (
	"context"
	"net"
	"net/http"
	"sync"
)

// Piped returns a client, and the listener on which a server in the same process accepts its connections.
// No port is opened, so no other user of the machine can reach that server.
func Piped() (*Client, net.Listener) {
	p := &pipes{conns: make(chan net.Conn), closed: make(chan struct{})}
	return &Client{
		URL:       "http://localhost/graphql",
		Transport: &http.Transport{DialContext: p.dial, DisableCompression: true, DisableKeepAlives: true},
	}, p
}

type pipes struct {
	conns   chan net.Conn
	closed  chan struct{}
	closing sync.Once
}

func (p *pipes) dial(ctx context.Context, _, _ string) (net.Conn, error) {
	near, far := net.Pipe()
	select {
	case p.conns <- far:
		return near, nil
	case <-p.closed:
		return nil, net.ErrClosed
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (p *pipes) Accept() (net.Conn, error) {
	select {
	case conn := <-p.conns:
		return conn, nil
	case <-p.closed:
		return nil, net.ErrClosed
	}
}

func (p *pipes) Close() error {
	p.closing.Do(func() { close(p.closed) })
	return nil
}

func (*pipes) Addr() net.Addr { return &net.UnixAddr{Net: "pipe", Name: "pipe"} }
