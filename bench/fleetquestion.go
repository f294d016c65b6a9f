package main

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// list is a field of Query, and the flat table that holds the same objects.
type list struct {
	field, table string
	// selection and columns are what a page shows of each object.
	selection, columns string
	// object is the path from an item to its object, with a dot, if they differ.
	object string
}

const (
	placeFields  = "name namespaceName cluster { name }"
	placeColumns = "cluster, namespace, name"
)

var (
	podList = list{field: "pods", table: "pods", selection: placeFields + " workload { kind name } node { name } " + usageFields,
		columns: "workload_kind, workload, node, cpu_used, memory_used"}
	workloadList  = list{field: "workloads", table: "workloads", selection: placeFields + " kind health", columns: "kind, degraded"}
	problemList   = list{field: "problems", table: "workloads", selection: "reason message object { kind " + placeFields + " }", columns: "kind", object: "object."}
	nodeList      = list{field: "clusterNodes", table: "nodes", selection: placeFields + " nodeInfo { kubeletVersion }", columns: "kubelet"}
	serviceList   = list{field: "services", table: "services", selection: placeFields + " labels", columns: "team"}
	configMapList = list{field: "configMaps", table: "configmaps", selection: placeFields + " labels", columns: "team"}
	eventList     = list{field: "events", table: "events", selection: placeFields + " lastSeenAt", columns: "last_seen"}
	searchList    = list{field: "search", table: "names", selection: placeFields + " kind", columns: "kind"}
)

type questionForm int

const (
	pageForm questionForm = iota
	groupsForm
	statsForm
)

// fleetQuestion is one question in GraphQL and in SQL.
type fleetQuestion struct {
	list
	form        questionForm
	name, title string
	// arguments are the list's, and condition says the same in SQL.
	arguments, condition string
	// order is a page's, in SQL, before the default order.
	order string
	// key says what is grouped or summarized: the arguments of groupBy or the path of stats. keyColumn says it in SQL.
	key, keyColumn string
	// figure is a number that a page is ranked by or that groups add up. It is optional.
	figure figure
	// slack is the share by which figures may differ.
	slack float64
}

// figure is a number: in SQL, as a selection, and as the path to it in what that selects.
type figure struct{ column, selection, path string }

func (l list) page(name, title, arguments, condition string) fleetQuestion {
	return fleetQuestion{list: l, form: pageForm, name: name, title: title, arguments: arguments, condition: condition}
}

func (l list) groups(name, title, arguments, by, column, condition string) fleetQuestion {
	return fleetQuestion{list: l, form: groupsForm, name: name, title: title, arguments: arguments, condition: condition, key: by, keyColumn: column}
}

func (l list) stats(name, title, arguments, path, column, condition string) fleetQuestion {
	return fleetQuestion{list: l, form: statsForm, name: name, title: title, arguments: arguments, condition: condition, key: path, keyColumn: column}
}

func (q fleetQuestion) orderedBy(order string) fleetQuestion {
	q.order = order + ", "
	return q
}

// top ranks a page by a figure. The figures are compared in place of the objects, since near ties may swap.
// Its condition then only keeps objects without the figure off the page.
func (q fleetQuestion) top(column, selection, path string) fleetQuestion {
	return q.orderedBy(column+" DESC").summing(column, selection, path)
}

func (q fleetQuestion) summing(column, selection, path string) fleetQuestion {
	q.figure = figure{column, selection, path}
	return q
}

// drifting marks a figure of memory in use, which is not the same in any two polls.
func (q fleetQuestion) drifting() fleetQuestion {
	q.slack = memorySlack
	return q
}

func (q fleetQuestion) graphQL() string {
	var selection string
	switch q.form {
	case pageForm:
		selection = fmt.Sprintf("items { %s %s }", q.selection, q.figure.selection)
	case groupsForm:
		selection = fmt.Sprintf("groupBy(%s) { value totalCount %s }", q.key, q.figure.selection)
	case statsForm:
		selection = fmt.Sprintf("stats(path: %q) { sum min max mean }", q.key)
	}
	return fmt.Sprintf("{ list: %s(first: %d %s) { totalCount %s } }", q.field, pageRows, q.arguments, selection)
}

func (q fleetQuestion) sql() string {
	from := "FROM " + q.table + " WHERE " + q.condition
	switch {
	case q.form == statsForm:
		return fmt.Sprintf("SELECT count(*), sum(%[1]s), min(%[1]s), max(%[1]s), avg(%[1]s) %s;", q.keyColumn, from)
	case q.form == groupsForm && q.figure.column == "":
		return fmt.Sprintf("SELECT %s, count(*) %s GROUP BY 1;", q.keyColumn, from)
	case q.form == groupsForm:
		return fmt.Sprintf("SELECT %s, count(*), nullif(sum(%s), 0) %s GROUP BY 1;", q.keyColumn, q.figure.column, from)
	}
	count, shown := "SELECT count(*) "+from, placeColumns
	if q.figure.column != "" {
		count, shown = "SELECT count(*) FROM "+q.table, q.figure.column+", "+placeColumns
	}
	return fmt.Sprintf("%s; SELECT %s, %s %s ORDER BY %s%s LIMIT %d;", count, shown, q.columns, from, q.order, placeColumns, pageRows)
}

// cells returns the gateway's answer in the shape of the SQL's, less the columns that a page only shows.
func (q fleetQuestion) cells(body []byte) (rows [][]string, err error) {
	if err := decodeAnswer(body, nil); err != nil {
		return nil, err
	}
	add := func(from gjson.Result, paths ...string) {
		var cells []string
		for _, path := range paths {
			if path != "" {
				cells = append(cells, from.Get(path).String())
			}
		}
		rows = append(rows, cells)
	}
	answer := gjson.GetBytes(body, "data.list")
	switch q.form {
	case statsForm:
		add(answer, "totalCount", "stats.sum", "stats.min", "stats.max", "stats.mean")
	case groupsForm:
		for _, group := range answer.Get("groupBy").Array() {
			add(group, "value", "totalCount", q.figure.path)
		}
	case pageForm:
		add(answer, "totalCount")
		for _, item := range answer.Get("items").Array() {
			if q.figure.path == "" {
				add(item, q.object+"cluster.name", q.object+"namespaceName", q.object+"name")
			} else if item.Get(q.figure.path).Type != gjson.Null {
				add(item, q.figure.path)
			}
		}
	}
	return rows, nil
}

// check compares the gateway's cells with the rows of the SQL. Groups may come in any order.
func (q fleetQuestion) check(got, want [][]string) error {
	if q.form == groupsForm {
		byValue := func(a, b []string) int { return cmp.Compare(a[0], b[0]) }
		slices.SortFunc(got, byValue)
		slices.SortFunc(want, byValue)
	}
	for i := range min(len(got), len(want)) {
		for j, cell := range got[i] {
			// Only a figure drifts: the last cell of a group, or a row after the count.
			slack := 0.0
			if j == len(got[i])-1 && (q.form == groupsForm || i > 0) {
				slack = q.slack
			}
			if j >= len(want[i]) || !sameCell(cell, want[i][j], slack) {
				return fmt.Errorf("row %d is %s, and in SQL %s", i, strings.Join(got[i], "|"), strings.Join(want[i], "|"))
			}
		}
	}
	if len(got) != len(want) {
		return fmt.Errorf("the answer has %d rows, and in SQL %d", len(got), len(want))
	}
	return nil
}

// sameCell allows numbers the slack, and the rounding of a sum or a division.
func sameCell(a, b string, slack float64) bool {
	x, errA := strconv.ParseFloat(a, 64)
	y, errB := strconv.ParseFloat(b, 64)
	return a == b || errA == nil && errB == nil && math.Abs(x-y) <= (slack+1e-9)*math.Abs(y)
}
