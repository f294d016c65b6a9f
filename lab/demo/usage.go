package demo

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
)

// measuredDatabases returns the clusters in which the gateway has a sample of the database's first pod.
// That pod waits for a volume, so it is among the last to start.
func measuredDatabases(ctx context.Context, url string) ([]string, error) {
	const body = `{"query": "{ pods(filter: {names: [\"postgres-0\"]}) { items { cluster { name } usage { memory { used } } } } }"}`
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url+"/graphql", strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	var answer struct {
		Errors []struct{ Message string }
		Data   struct {
			Pods struct {
				Items []struct {
					Cluster struct{ Name string }
					Usage   struct{ Memory struct{ Used *float64 } }
				}
			}
		}
	}
	if err := json.NewDecoder(response.Body).Decode(&answer); err != nil {
		return nil, err
	}
	if len(answer.Errors) > 0 {
		return nil, fmt.Errorf("the gateway answers: %s", answer.Errors[0].Message)
	}
	var clusters []string
	for _, pod := range answer.Data.Pods.Items {
		if pod.Usage.Memory.Used != nil {
			clusters = append(clusters, pod.Cluster.Name)
		}
	}
	return clusters, nil
}
