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

var listeningLine = regexp.MustCompile(`(?:msg=listening .*\burl=|"msg":"listening","url":")([^\s"]+)[\s"]`)

// GatewayURL waits until a `fleetgraph serve` process listens, and returns the URL that it logged.
func GatewayURL(ctx context.Context, gateway *Process) (url string, err error) {
	err = gateway.awaitEvery(ctx, gatewayPoll, func(context.Context) error {
		match := listeningLine.FindStringSubmatch(gateway.Log())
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
