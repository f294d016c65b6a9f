package demo

import (
	"context"
	"fmt"
	"net"
	"path/filepath"
	"strings"

	"github.com/fleetgraph/fleetgraph/lab"
)

const maxReplicas = 16

type gateway struct {
	*lab.Process
	url, logPath string
}

// listenAddresses returns an address for each gateway. A gateway would find
// its port taken too, but only after the clusters have started.
func listenAddresses(first string, replicas int) (addresses []string, err error) {
	if replicas < 1 || replicas > maxReplicas {
		return nil, fmt.Errorf("--replicas must be from 1 to %d", maxReplicas)
	}
	address, err := net.ResolveTCPAddr("tcp", first)
	if err != nil {
		return nil, fmt.Errorf("--listen: %w", err)
	}
	for range replicas {
		listener, err := net.ListenTCP("tcp", address)
		if err != nil {
			return nil, fmt.Errorf("choose another address with --listen: %w", err)
		}
		_ = listener.Close()
		addresses = append(addresses, address.String())
		if address.Port != 0 {
			address.Port++
		}
	}
	return addresses, nil
}

func (d *demo) startGateway(ctx context.Context, args []string) (err error) {
	d.log.Print("Starting a gateway")
	g := &gateway{logPath: filepath.Join(d.dir, fmt.Sprintf("gateway-%d.log", len(d.gateways)+1))}
	g.Process, g.url, err = lab.StartGateway(ctx, d.options.Gateway, args, d.dir, g.logPath)
	if err != nil {
		return err
	}
	d.gateways = append(d.gateways, g)
	return lab.AwaitGateway(ctx, g.Process, g.url)
}

func (d *demo) announce() {
	d.log.Print()
	var logs []string
	for _, g := range d.gateways {
		d.log.Printf("Fleetgraph is ready: %s", g.url)
		logs = append(logs, g.logPath)
	}
	if d.redis != nil {
		d.log.Printf("These replicas share %s", d.redis.URL())
	}
	d.log.Printf("\n  kubectl --kubeconfig %s get pods -A\n  tail -f %s\n\nPress Ctrl-C to stop.", d.kubeconfig(), strings.Join(logs, " "))
}

// allEnded is closed once no gateway runs. Killing one of several is a thing to try.
func (d *demo) allEnded() <-chan struct{} {
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		for _, g := range d.gateways {
			<-g.Done()
		}
	}()
	return ended
}
