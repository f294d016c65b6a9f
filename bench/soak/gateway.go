package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"github.com/tidwall/gjson"

	"github.com/fleetgraph/fleetgraph/lab"
	"github.com/fleetgraph/fleetgraph/lab/sim"
)

// gateway is a running `fleetgraph serve`.
type gateway struct {
	*lab.Process
	home, url, profiles string
}

func startGateway(ctx context.Context, binary string, fleet *sim.Fleet) (_ *gateway, err error) {
	g := &gateway{}
	g.home, err = os.MkdirTemp("", "fleetgraph-soak-")
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			g.stop()
		}
	}()
	kubeconfig := filepath.Join(g.home, "kubeconfig")
	if err := fleet.WriteKubeconfig(kubeconfig); err != nil {
		return nil, err
	}
	// Usage history grows until it is full. The shortest fills early on, and must then age out like any other.
	args := []string{"serve", "--listen", "127.0.0.1:0", "--pprof", "127.0.0.1:0", "--history", "5m", "--kubeconfig", kubeconfig}
	g.Process, g.url, err = lab.StartGateway(ctx, binary, args, g.home, filepath.Join(g.home, "log"))
	if err != nil {
		return nil, err
	}
	g.profiles, err = lab.ProfilesURL(ctx, g.Process)
	if err != nil {
		return nil, err
	}
	return g, lab.AwaitGateway(ctx, g.Process, g.url)
}

func (g *gateway) stop() {
	if g.Process != nil {
		g.Kill()
	}
	_ = os.RemoveAll(g.home) // At worst a temporary directory stays behind.
}

// send returns the body of a good response. It posts the operation, unless that is nil.
func send(ctx context.Context, url, accept string, op *operation) (io.ReadCloser, error) {
	method, body := http.MethodGet, &bytes.Buffer{}
	if op != nil {
		method = http.MethodPost
		if err := json.NewEncoder(body).Encode(op); err != nil {
			return nil, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, url, body)
	if err != nil {
		return nil, err
	}
	request.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {accept}}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		defer response.Body.Close()
		text, _ := io.ReadAll(response.Body)
		return nil, fmt.Errorf("%s answers %s: %s", url, response.Status, text)
	}
	return response.Body, nil
}

func fetch(ctx context.Context, url string, op *operation) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	body, err := send(ctx, url, "*/*", op)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	return io.ReadAll(body)
}

type operation struct {
	Query     string         `json:"query"`
	Variables map[string]any `json:"variables"`
}

// dataOf returns a response's data. Any GraphQL error is an error.
func dataOf(response gjson.Result) (gjson.Result, error) {
	if problems := response.Get("errors"); problems.Exists() {
		return gjson.Result{}, fmt.Errorf("the gateway answers %.500s", problems.Raw)
	}
	return response.Get("data"), nil
}

func (g *gateway) query(ctx context.Context, op operation) (gjson.Result, error) {
	body, err := fetch(ctx, g.url+"/graphql", &op)
	if err != nil {
		return gjson.Result{}, err
	}
	return dataOf(gjson.ParseBytes(body))
}

// sample reads the gauges after a collection, without which the live heap is that of some earlier moment.
func (g *gateway) sample(ctx context.Context) (sample, error) {
	if _, err := fetch(ctx, g.profiles+"heap?gc=1", nil); err != nil {
		return sample{}, err
	}
	return g.read(ctx)
}

func (g *gateway) read(ctx context.Context) (s sample, err error) {
	text, err := fetch(ctx, g.url+"/metrics", nil)
	if err != nil {
		return s, err
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(bytes.NewReader(text))
	if err != nil {
		return s, err
	}
	for i, gauge := range gauges {
		series := families[gauge.metric].GetMetric()
		if len(series) != 1 {
			return s, fmt.Errorf("/metrics has %d series of %s", len(series), gauge.metric)
		}
		s.values[i] = series[0].GetGauge().GetValue() / gauge.unit
	}
	return s, nil
}

// restingGoroutines returns the least of a few counts, which leaves out polls and probes that are under way.
func (g *gateway) restingGoroutines(ctx context.Context) (float64, error) {
	least := math.Inf(1)
	for range 5 {
		http.DefaultClient.CloseIdleConnections()
		sleep(ctx, 200*time.Millisecond)
		s, err := g.read(ctx)
		if err != nil {
			return 0, err
		}
		least = min(least, s.values[goroutines])
	}
	return least, nil
}
