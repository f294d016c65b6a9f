package lab

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"time"
)

// gatewayPoll is short, because benchmarks time a gateway's start.
const gatewayPoll = 10 * time.Millisecond

var (
	listeningLine = regexp.MustCompile(`(?:msg=listening .*\burl=|"msg":"listening","url":")([^\s"]+)[\s"]`)
	profilesLine  = regexp.MustCompile(`msg="serving profiles" .*\burl=(\S+)\s`)
)

// StartGateway returns a process that listens, which the caller must end, and its URL. Its environment
// has only a home, which keeps out the user's FLEETGRAPH_ settings and kubeconfig.
func StartGateway(ctx context.Context, binary string, args []string, home, logPath string) (_ *Process, url string, err error) {
	p, err := StartProcess(binary, args, []string{"HOME=" + home}, logPath)
	if err != nil {
		return nil, "", err
	}
	url, err = GatewayURL(ctx, p)
	if err != nil {
		p.Kill()
		return nil, "", err
	}
	return p, url, nil
}

// GatewayURL waits until a `fleetgraph serve` process listens, and returns the URL that it logged.
func GatewayURL(ctx context.Context, gateway *Process) (string, error) {
	return loggedURL(ctx, gateway, listeningLine)
}

// ProfilesURL is GatewayURL for the address of --pprof. It ends in a slash.
func ProfilesURL(ctx context.Context, gateway *Process) (string, error) {
	return loggedURL(ctx, gateway, profilesLine)
}

func loggedURL(ctx context.Context, gateway *Process, line *regexp.Regexp) (url string, err error) {
	err = gateway.awaitEvery(ctx, gatewayPoll, func(context.Context) error {
		match := line.FindStringSubmatch(gateway.Log())
		if match == nil {
			return errors.New("it has not logged its address")
		}
		url = match[1]
		return nil
	})
	return url, err
}

// AwaitGateway waits until the gateway at the URL calls itself ready.
func AwaitGateway(ctx context.Context, gateway *Process, url string) error {
	return gateway.awaitEvery(ctx, gatewayPoll, func(ctx context.Context) error {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, url+"/readyz", nil)
		if err != nil {
			return err
		}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return err
		}
		defer func() { _ = response.Body.Close() }()
		if response.StatusCode != http.StatusOK {
			return fmt.Errorf("/readyz answers %s", response.Status)
		}
		return nil
	})
}
