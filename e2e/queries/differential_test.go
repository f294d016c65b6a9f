package queries_test

import (
	"cmp"
	"fmt"
	"math"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/fleetgraph/fleetgraph/e2e/fixture"
	h "github.com/fleetgraph/fleetgraph/e2e/harness"
	"github.com/fleetgraph/fleetgraph/lab"
)

func TestOddPodsMatchKubernetes(t *testing.T) {
	t.Parallel()
	c := lab.New(t, lab.Options{})
	createOddPods(t, c, 1, 300) // These arrive in the first list,
	g := h.Serve(t, c)
	createOddPods(t, c, 2, 300) // and these through the watch.
	t.Run("pod table", func(t *testing.T) { comparePodTable(t, c, g) })
	t.Run("describe node", func(t *testing.T) { compareNodeDescriptions(t, c, g) })
}

func TestRunningFleetMatchesKubernetes(t *testing.T) {
	t.Parallel()
	c := fixture.Shop(t)
	g := h.Serve(t, c)
	t.Run("pod table", func(t *testing.T) { comparePodTable(t, c, g) })
	t.Run("describe node", func(t *testing.T) { compareNodeDescriptions(t, c, g) })
}

func comparePodTable(t *testing.T, c *lab.Cluster, g *h.Gateway) {
	minor := h.Get(t, c, "/version").Get("minor").Int()
	h.Eventually(t, func(t h.T) {
		want, got := map[string]string{}, map[string]string{}
		for _, row := range h.Table(t, c, "/api/v1/pods").Get("rows").Array() {
			cells := h.Strings(row.Get("cells")) // NAME, READY, STATUS, RESTARTS
			if minor <= 34 {
				cells[2] = statusAfter134(cells[2], row.Get("object"))
			}
			restarts, _, _ := strings.Cut(cells[3], " ") // Drops "(5m ago)".
			want[fixture.KeyOf(row.Get("object"))] = fmt.Sprint(cells[1], " ", cells[2], " ", restarts)
		}
		pods := g.Query(t, `{ pods(first: 10000) { items { namespaceName name readyText statusText restarts } } }`, nil)
		for _, pod := range pods.Get("pods.items").Array() {
			got[fixture.ItemKey(pod)] = fmt.Sprint(pod.Get("readyText").Str, " ", pod.Get("statusText").Str, " ", pod.Get("restarts").Int())
		}
		require.NotEmpty(t, want)
		assert.Equal(t, want, got)
	})
}

// statusAfter134 allows for the one place where the gateway follows later releases: up to 1.34, a first
// container that completed hides another's failure.
func statusAfter134(status string, pod gjson.Result) string {
	if status != "Completed" && status != "NotReady" {
		return status
	}
	for _, exit := range pod.Get("status.containerStatuses.#.state.terminated").Array() {
		switch {
		case exit.Get("exitCode").Int() == 0:
		case exit.Get("reason").Exists():
			return exit.Get("reason").Str
		case exit.Get("signal").Exists():
			return "Signal:" + exit.Get("signal").Raw
		default:
			return "ExitCode:" + exit.Get("exitCode").Raw
		}
	}
	return status
}

var (
	describedNode = regexp.MustCompile(`(?ms)^Name: +(\S+).*?^Non-terminated Pods: +\((\d+) in total\).*?^Allocated resources:(.*?)^Events:`)
	allocatedRow  = regexp.MustCompile(`(?m)^ +(cpu|memory) +(\S+) \((\d+)%\) +(\S+) \(`)
)

func compareNodeDescriptions(t *testing.T, c *lab.Cluster, g *h.Gateway) {
	h.Eventually(t, func(t h.T) {
		described := describedNode.FindAllStringSubmatch(h.Kubectl(t, c, "describe", "nodes"), -1)
		require.NotEmpty(t, described)
		require.EqualValues(t, len(described), g.Query(t, `{ clusterNodes { totalCount } }`, nil).Get("clusterNodes.totalCount").Int())
		for _, description := range described {
			name := description[1]
			node := fixture.One(t, g, "clusterNodes", "", name, `podSlots { used } usage {
				cpu { requests limits percent(value: REQUESTS) } memory { requests limits percent(value: REQUESTS) } }`)
			assert.Equal(t, description[2], node.Get("podSlots.used").String(), "pods on %s", name)
			rows := allocatedRow.FindAllStringSubmatch(description[3], -1)
			require.Len(t, rows, 2, description[3])
			for _, row := range rows {
				gauge := node.Get("usage." + row[1])
				assert.InDelta(t, fixture.Quantity(row[2]), number(t, gauge.Get("requests")), 1e-4, "%s requests of %s", row[1], name)
				assert.InDelta(t, fixture.Quantity(row[4]), number(t, gauge.Get("limits")), 1e-4, "%s limits of %s", row[1], name)
				assert.InDelta(t, fixture.Quantity(row[3])+0.5, number(t, gauge.Get("percent")), 0.5001, "%s percent of %s", row[1], name)
			}
		}
	})
}

// TestUsageMatchesKubectlTop holds one real sample still, and shows it to both kubectl and the gateway.
func TestUsageMatchesKubectlTop(t *testing.T) {
	t.Parallel()
	c := fixture.Shop(t)
	front := h.NewFront(t, c)
	h.Eventually(t, func(t h.T) {
		pods, nodes := h.Get(t, c, fixture.PodMetricsPath), h.Get(t, c, fixture.NodeMetricsPath)
		require.Equal(t, h.Get(t, c, fixture.NodesPath).Get("items.#").Int(), nodes.Get("items.#").Int())
		require.Subset(t, h.Strings(pods.Get("items.#.metadata.name")), []string{"postgres-0", "postgres-1"})
		front.Answer(fixture.PodMetricsPath, http.StatusOK, pods.Raw)
		front.Answer(fixture.NodeMetricsPath, http.StatusOK, nodes.Raw)
	})
	g, kubeconfig := h.Serve(t, front), h.Kubeconfig(t, front)
	top := func(args ...string) (rows [][]string) {
		out := h.Kubectl(t, c, slices.Concat([]string{"--kubeconfig", kubeconfig, "top"}, args, []string{"--no-headers"})...)
		for line := range strings.Lines(out) {
			// A Job's pod may have finished since the sample, and been removed.
			if row := strings.Fields(line); !strings.HasPrefix(row[1], "sales-report") && !strings.HasPrefix(row[1], "by-hand") {
				rows = append(rows, row)
			}
		}
		require.NotEmpty(t, rows)
		return rows
	}
	const used = `usage { cpu { used percent } memory { used percent } }`
	nodes, pods, containers := top("nodes"), top("pods", "-A", "--sort-by=memory"), top("pods", "-A", "--containers")

	h.Eventually(t, func(t h.T) {
		for _, row := range nodes { // NAME, CPU, CPU%, MEMORY, MEMORY%
			node := fixture.One(t, g, "clusterNodes", "", row[0], used)
			assertRounded(t, row[1], row[3], node, row[0])
			assert.InDelta(t, fixture.Quantity(strings.TrimSuffix(row[2], "%"))+0.5, number(t, node.Get("usage.cpu.percent")), 0.6, row[0])
			assert.InDelta(t, fixture.Quantity(strings.TrimSuffix(row[4], "%"))+0.5, number(t, node.Get("usage.memory.percent")), 0.5001, row[0])
		}
		for _, row := range pods { // NAMESPACE, NAME, CPU, MEMORY
			assertRounded(t, row[2], row[3], fixture.One(t, g, "pods", row[0], row[1], used), row[1])
		}
		for _, row := range containers { // NAMESPACE, POD, NAME, CPU, MEMORY
			pod := fixture.One(t, g, "pods", row[0], row[1], "containers { name "+used+" }")
			assertRounded(t, row[3], row[4], pod.Get(`containers.#(name=="`+row[2]+`")`), row[1]+"/"+row[2])
		}
	})

	t.Run("the heaviest pods come in kubectl's order, with their workloads and nodes", func(t *testing.T) {
		items := g.Query(t, fixture.Headline, nil).Get("pods.items").Array()
		require.Len(t, items, 20)
		for i, pod := range items {
			assert.Equal(t, pods[i][0]+"/"+pods[i][1], fixture.ItemKey(pod))
			assert.True(t, strings.HasPrefix(pods[i][1], cmp.Or(pod.Get("workload.name").Str, "?")+"-"), pod.Raw)
			node := slices.IndexFunc(nodes, func(row []string) bool { return row[0] == pod.Get("node.name").Str })
			require.GreaterOrEqual(t, node, 0, pod.Raw)
			assert.InDelta(t, fixture.Quantity(nodes[node][3]), number(t, pod.Get("node.usage.memory.used")), 1<<20)
		}
	})
	t.Run("a workload and a namespace add up their pods, and a cluster its nodes", func(t *testing.T) {
		assertSum := func(holder gjson.Result, rows [][]string, keep func(row []string) bool) {
			var sum, count float64
			for _, row := range rows {
				if keep(row) {
					sum, count = sum+fixture.Quantity(row[3]), count+1
				}
			}
			require.Greater(t, count, 1.0)
			assert.InDelta(t, sum, number(t, holder.Get("usage.memory.used")), count*(1<<20))
		}
		assertSum(fixture.One(t, g, "workloads", "shop", "storefront", used), pods, func(row []string) bool { return strings.HasPrefix(row[1], "storefront-") })
		assertSum(fixture.One(t, g, "namespaces", "", "payments", used), pods, func(row []string) bool { return row[0] == "payments" })
		assertSum(g.Query(t, `{ cluster(name: "shop") { `+used+` } }`, nil).Get("cluster"), nodes, func([]string) bool { return true })
	})
}

// assertRounded compares usage with what kubectl prints: millicores rounded up, and mebibytes rounded down.
func assertRounded(t h.T, cpu, memory string, object gjson.Result, name string) {
	assert.Equal(t, cpu, fmt.Sprintf("%.0fm", math.Ceil(number(t, object.Get("usage.cpu.used"))*1000-1e-7)), name)
	assert.Equal(t, memory, fmt.Sprintf("%.0fMi", math.Floor(number(t, object.Get("usage.memory.used"))/(1<<20))), name)
}

// number refuses to read null as zero.
func number(t h.T, value gjson.Result) float64 {
	require.Equal(t, gjson.Number, value.Type, "want a number, got %q", value.Raw)
	return value.Num
}
