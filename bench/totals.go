package main

import (
	"context"
	"fmt"
)

// totals is the question of how many pods there are and what they use, in the fleet or in each cluster.
type totals struct{ byCluster bool }

func (t totals) String() string {
	if t.byCluster {
		return "Pods grouped by cluster"
	}
	return "Fleet totals"
}

func (t totals) query() string {
	if t.byCluster {
		return "{ pods { groupBy(by: CLUSTER) { value totalCount " + usageFields + " } } }"
	}
	return "{ pods { totalCount " + usageFields + " } }"
}

type sumAnswer struct {
	Value      string
	TotalCount int
	Usage      usageAnswer
	GroupBy    []sumAnswer
}

func (a sumAnswer) check(pods int, want use) error {
	if a.TotalCount != pods {
		return fmt.Errorf("the gateway counts %d pods, and the source %d", a.TotalCount, pods)
	}
	return want.check(a.Usage)
}

func (t totals) checker(ctx context.Context, src *source) (func([]byte) error, error) {
	want, err := src.usage(ctx)
	return func(body []byte) error {
		var data struct{ Pods sumAnswer }
		if err := decodeAnswer(body, &data); err != nil {
			return err
		}
		if !t.byCluster {
			return data.Pods.check(src.options.Pods, want.total)
		}
		groups := map[string]sumAnswer{}
		for _, g := range data.Pods.GroupBy {
			groups[g.Value] = g
		}
		if len(data.Pods.GroupBy) != len(src.remotes) {
			return fmt.Errorf("there are %d groups for %d clusters", len(data.Pods.GroupBy), len(src.remotes))
		}
		for _, r := range src.remotes {
			if err := groups[r.name].check(src.options.Pods/len(src.remotes), want.byCluster[r.name]); err != nil {
				return fmt.Errorf("%s: %w", r.name, err)
			}
		}
		return nil
	}, err
}
