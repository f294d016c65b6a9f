package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/fleetgraph/fleetgraph/lab"
)

// gateway is a running `fleetgraph serve`.
type gateway struct {
	*lab.Process
	url string
	// token, if any, goes with every request.
	token string
}

// startGateway returns a ready gateway, which the caller must kill.
func startGateway(ctx context.Context, binary string, cs clusters, flags ...string) (*gateway, error) {
	home, err := os.MkdirTemp(cs[0].Dir, "gateway-")
	if err != nil {
		return nil, err
	}
	args := append([]string{"serve", "--listen", "127.0.0.1:0"}, flags...)
	for _, path := range cs.kubeconfigs() {
		args = append(args, "--kubeconfig", path)
	}
	p, err := lab.StartProcess(binary, args, []string{"HOME=" + home}, filepath.Join(home, "log"))
	if err != nil {
		return nil, err
	}
	url, err := lab.GatewayURL(ctx, p)
	if err == nil {
		err = lab.AwaitGateway(ctx, p, url)
	}
	if err != nil {
		p.Kill()
		return nil, err
	}
	return &gateway{Process: p, url: url}, nil
}

// query decodes an operation's data into data. Any GraphQL error is an error.
func (g *gateway) query(ctx context.Context, query string, data any) error {
	body, err := json.Marshal(map[string]string{"query": query})
	if err != nil {
		return err
	}
	if body, err = g.call(ctx, http.MethodPost, "/graphql", body); err != nil {
		return err
	}
	answer := struct{ Data, Errors any }{Data: data}
	if err := json.Unmarshal(body, &answer); err != nil {
		return err
	}
	if answer.Errors != nil {
		return fmt.Errorf("the gateway answers %v", answer.Errors)
	}
	return nil
}

func (g *gateway) call(ctx context.Context, method, path string, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, g.url+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if g.token != "" {
		request.Header.Set("Authorization", "Bearer "+g.token)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if body, err = io.ReadAll(response.Body); err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s answers %s: %s", path, response.Status, body)
	}
	return body, err
}

// cpuSeconds returns the processor time that the gateway has used.
func (g *gateway) cpuSeconds(ctx context.Context) (float64, error) {
	text, err := g.call(ctx, http.MethodGet, "/metrics", nil)
	if err != nil {
		return 0, err
	}
	return sumMetric(text, "process_cpu_seconds_total", nil)
}

// sumMetric adds up the series of a counter or gauge that have these labels.
func sumMetric(text []byte, name string, labels map[string]string) (sum float64, err error) {
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(bytes.NewReader(text))
	if err != nil {
		return 0, err
	}
	if families[name] == nil {
		return 0, fmt.Errorf("no metric is called %s", name)
	}
	for _, series := range families[name].GetMetric() {
		matched := 0
		for _, label := range series.GetLabel() {
			if value, ok := labels[label.GetName()]; ok && value == label.GetValue() {
				matched++
			}
		}
		if matched == len(labels) {
			sum += series.GetCounter().GetValue() + series.GetGauge().GetValue()
		}
	}
	return sum, nil
}
