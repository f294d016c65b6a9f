package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"

	"github.com/fleetgraph/fleetgraph/bench/plain"
	"github.com/fleetgraph/fleetgraph/lab/sim"
)

// A table's columns. The gateway keeps tableFields decoded, and must read coldFields from each pod's encoding.
const (
	tableFields = "id name namespaceName uid createdAt health statusText readyText restarts nodeName"
	coldFields  = "phase podIP hostIP qosClass priority startTime serviceAccountName restartPolicy dnsPolicy terminationGracePeriodSeconds"
	longPage    = 1000
	// turns is how often each server is loaded. Taking turns spreads noise over all of them.
	turns = 5
)

func tableQuery(rows int, fields string) string {
	return fmt.Sprintf("{ pods(first: %d) { items { %s } } }", rows, fields)
}

// table is the data of a tableQuery.
type table[Pod any] struct {
	Pods struct {
		Items []Pod `json:"items"`
	} `json:"pods"`
}

// tableRow is a pod's tableFields, for encoding/json.
type tableRow struct {
	ID            string    `json:"id"`
	Name          string    `json:"name"`
	NamespaceName string    `json:"namespaceName"`
	UID           string    `json:"uid"`
	CreatedAt     time.Time `json:"createdAt"`
	Health        string    `json:"health"`
	StatusText    string    `json:"statusText"`
	ReadyText     string    `json:"readyText"`
	Restarts      int       `json:"restarts"`
	NodeName      *string   `json:"nodeName"`
}

// measureExecutor compares the gateway's throughput with that of servers whose answer is already built.
func (s *suite) measureExecutor(ctx context.Context) ([]row, error) {
	r, err := s.startTestbed(ctx, sim.Options{Clusters: s.simClusters / 10, Pods: s.small})
	if err != nil {
		return nil, err
	}
	defer r.stop()
	length := min(longPage, s.small)
	var data json.RawMessage
	if err := r.query(ctx, tableQuery(length, tableFields+" "+coldFields), &data); err != nil {
		return nil, err
	}
	if err := r.src.checkTable(ctx, data, length); err != nil {
		return nil, err
	}
	input := filepath.Join(r.src.dir, "table.json")
	if err := os.WriteFile(input, data, 0o600); err != nil {
		return nil, err
	}
	var baseline endpoint
	p, err := startChild(ctx, "plain", input, &baseline.url)
	if err != nil {
		return nil, err
	}
	defer p.Kill()

	log.Print("measuring throughput")
	hot, cold := tableQuery(length, tableFields), tableQuery(length, coldFields)
	hotRates, err := throughputs(ctx, s.window/45, hot, route{r.endpoint, "/graphql"}, route{baseline, "/graphql"}, route{baseline, "/json"})
	if err != nil {
		return nil, err
	}
	what := fmt.Sprintf("Throughput, a page of %s pods and 10 fields", thousands(length))
	rows := []row{
		{what, "plain gqlgen over prebuilt structs", hotRates[0], hotRates[1], "%.0f/s", atLeast(5)},
		{what, "encoding/json of those structs", hotRates[0], hotRates[2], "%.0f/s", nil},
	}
	coldRates, err := throughputs(ctx, s.window/45, cold, route{r.endpoint, "/graphql"}, route{baseline, "/graphql"})
	if err != nil {
		return rows, err
	}
	return append(rows, row{what + ", all of them cold", "plain gqlgen over prebuilt structs", coldRates[0], coldRates[1], "%.0f/s", atLeast(3)}), nil
}

type route struct {
	endpoint
	path string
}

// throughputs returns each route's median answers a second. The data of every answer must be the same bytes.
func throughputs(ctx context.Context, span time.Duration, query string, routes ...route) ([]float64, error) {
	body := requestBody(query)
	first, err := routes[0].call(ctx, http.MethodPost, routes[0].path, body)
	if err != nil {
		return nil, err
	}
	if err := decodeAnswer(first, nil); err != nil {
		return nil, err
	}
	// The gateway's answer goes on with the query's cost.
	want := []byte(`{"data":` + gjson.GetBytes(first, "data").Raw)
	rates := make([][]float64, len(routes))
	for range 1 + turns {
		for i, r := range routes {
			rate, err := r.load(ctx, span, body, want)
			if err != nil {
				return nil, err
			}
			rates[i] = append(rates[i], rate)
		}
	}
	medians := make([]float64, len(routes))
	for i := range routes {
		medians[i] = median(rates[i][1:]) // The first turn warms up.
	}
	return medians, nil
}

// load keeps every processor busy with requests for a span, and returns the answers a second.
func (r route) load(ctx context.Context, span time.Duration, body, want []byte) (float64, error) {
	var answers atomic.Int64
	started := time.Now()
	err := each(ctx, min(2*runtime.NumCPU(), parallel), func(ctx context.Context, _ int) error {
		var answer bytes.Buffer
		for more := true; more; more = time.Since(started) < span {
			if err := r.callInto(ctx, http.MethodPost, r.path, body, &answer); err != nil {
				return err
			}
			if !bytes.HasPrefix(answer.Bytes(), want) {
				return fmt.Errorf("%s answers %.500s, and not %.500s", r.url+r.path, answer.Bytes(), want)
			}
			answers.Add(1)
		}
		return nil
	})
	return float64(answers.Load()) / time.Since(started).Seconds(), err
}

// servePlain serves the pods in a file: through gqlgen at /graphql, and their tableFields by encoding/json at /json.
func servePlain(input string) error {
	data, err := os.ReadFile(input)
	if err != nil {
		return err
	}
	var pods table[*plain.Pod]
	var answer struct {
		Data table[tableRow] `json:"data"`
	}
	for _, into := range []any{&pods, &answer.Data} {
		if err := json.Unmarshal(data, into); err != nil {
			return err
		}
	}
	mux := http.NewServeMux()
	mux.Handle("/graphql", plain.Handler(pods.Pods.Items))
	mux.HandleFunc("/json", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(&answer) // The client checks what it gets.
	})
	return serveAndTell(mux)
}
