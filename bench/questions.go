package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"math"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

// trial is the runs of one question in one state of the fleet.
type trial struct {
	fleetQuestion
	runs []questionRun
	// failure is why the question has no figure: it was refused, or an answer was wrong.
	failure error
}

type questionRun struct {
	constants *strings.Replacer
	cells     [][]string
	took      time.Duration
}

// median returns the milliseconds of the trial's runs, or infinity if it failed.
func (t *trial) median() float64 {
	if t.failure != nil {
		return math.Inf(1)
	}
	var times []time.Duration
	for _, run := range t.runs {
		times = append(times, run.took)
	}
	return percentile(times, 50)
}

func (t *trial) spent() (sum time.Duration) {
	for _, run := range t.runs {
		sum += run.took
	}
	return sum
}

func (t *trial) fail(err error) {
	t.failure = err
	log.Printf("%s failed: %v", t.name, err)
}

// questioning is a run of the group.
type questioning struct {
	config
	*testbed
	constants *constants
}

// measureQuestions times the suite on the large fleet, which it leaves changed.
func (s *suite) measureQuestions(ctx context.Context) (rows []row, err error) {
	q := &questioning{config: s.config}
	chosen, err := chooseQuestions(s.questions)
	if err != nil {
		return nil, err
	}
	q.testbed, err = s.largeFleet(ctx)
	if err != nil {
		return nil, err
	}
	q.constants, err = q.src.constants(ctx)
	if err != nil {
		return nil, err
	}
	// The gateway starts to watch these when it is first asked for them.
	err = await(ctx, func() error {
		_, err := q.census(ctx, kinds.Pod, kinds.ConfigMap, kinds.Event, kinds.PodDisruptionBudget)
		return err
	})
	if err != nil {
		return nil, err
	}

	log.Print("asking each question once, which builds its columns")
	first := make([]*trial, len(chosen))
	for i, question := range chosen {
		first[i] = &trial{fleetQuestion: question}
	}
	first, _ = q.rotate(ctx, first, 1)
	log.Print("timing the questions at rest")
	idle, indexed := q.rotate(ctx, first, q.questionRounds())
	for i, t := range idle {
		log.Printf("%-18s first %8.1f ms, then %7.2f ms, %5.1f pages", t.name, first[i].median(), t.median(), t.median()/indexed)
	}
	// A part that fails does not stop the others, but those that change the fleet come after those that need it still.
	memory, memoryErr := q.weighColumns(ctx)
	baselines, baselinesErr := q.compareWithSQL(ctx, first, idle)
	firstUses, firstUsesErr := q.measureFirstUses(ctx, indexed, first)
	churn, churnErr := q.measureUnderChurn(ctx, idle)
	var budget []row
	var budgetErr error
	if s.questions == "" {
		budget, budgetErr = s.measureColumnBudget(ctx)
	}
	rows = compareTrials(idle, "", "the indexed page of 100", func(int) float64 { return indexed }, atMost(25), atMost(5))
	return slices.Concat(rows, baselines, firstUses, memory, budget, churn),
		errors.Join(memoryErr, baselinesErr, firstUsesErr, churnErr, budgetErr, context.Cause(ctx))
}

// questionRounds is how often a question is timed: once for each second of the window, within bounds.
func (cfg config) questionRounds() int { return min(max(3, int(cfg.window/time.Second)), 21) }

// rotate repeats earlier trials. It asks their questions in turn, each time with new constants, so that changes pile up
// between a question's runs. One that has failed, or has taken a tenth of the window, is not asked again.
// It also returns the indexed page's median milliseconds.
func (q *questioning) rotate(ctx context.Context, earlier []*trial, rounds int) (trials []*trial, indexed float64) {
	for _, t := range earlier {
		trials = append(trials, &trial{fleetQuestion: t.fleetQuestion, failure: t.failure})
	}
	var pageTimes []time.Duration
	var body bytes.Buffer
	for range rounds {
		for _, t := range trials {
			if t.failure == nil && t.spent() < q.window/10 {
				q.ask(ctx, t, &body)
			}
			if took, err := q.timeMovingPage(ctx, indexedPage); err == nil {
				pageTimes = append(pageTimes, took)
			}
		}
	}
	if len(pageTimes) == 0 {
		return trials, math.NaN()
	}
	return trials, percentile(pageTimes, 50)
}

// ask adds a run to a trial. It gives up on one that would hold up the rest.
func (q *questioning) ask(ctx context.Context, t *trial, body *bytes.Buffer) {
	ctx, cancel := context.WithTimeout(ctx, max(20*time.Second, q.window))
	defer cancel()
	run := questionRun{constants: q.constants.draw()}
	request := requestBody(run.constants.Replace(t.graphQL()))
	started := time.Now()
	err := q.callInto(ctx, http.MethodPost, "/graphql", request, body)
	run.took = time.Since(started)
	if err == nil {
		run.cells, err = t.cells(body.Bytes())
	}
	if err != nil {
		t.fail(fmt.Errorf("%w, for %s", err, request))
		return
	}
	t.runs = append(t.runs, run)
}

// compareTrials returns a row for the median of the trials' ratios to their baselines, and one for each trial.
func compareTrials(trials []*trial, suffix, against string, baseline func(i int) float64, each, middle *target) []row {
	rows := make([]row, len(trials))
	for i, t := range trials {
		rows[i] = row{t.title + suffix, against, t.median(), baseline(i), "%.2f ms", each}
	}
	ratio := func(r row) float64 {
		if math.IsInf(r.ours, 1) {
			return r.ours
		}
		return r.ours / r.baseline
	}
	summary := slices.SortedFunc(slices.Values(rows), func(a, b row) int { return cmp.Compare(ratio(a), ratio(b)) })[len(rows)/2]
	summary.what, summary.target = fmt.Sprintf("**The median of %d questions%s**", len(rows), suffix), middle
	return append([]row{summary}, rows...)
}

// compareWithSQL repeats the timed runs in each database. A trial whose answer differs from a database's fails.
func (q *questioning) compareWithSQL(ctx context.Context, first, trials []*trial) (rows []row, err error) {
	shells := commaList(q.baselines)
	if len(shells) == 0 {
		return nil, nil
	}
	log.Print("flattening the fleet")
	if err := q.src.flatten(ctx); err != nil {
		return nil, err
	}
	log.Print("loading the databases")
	databases, failures := make([]*database, len(shells)), make([]error, len(shells))
	var loading sync.WaitGroup
	for i, shell := range shells {
		loading.Go(func() { databases[i], failures[i] = openDatabase(ctx, shell, q.src.dir) })
	}
	loading.Wait()
	databases = slices.DeleteFunc(databases, func(db *database) bool { return db == nil })
	times := make([][]float64, len(databases))
	for i, db := range databases {
		log.Printf("timing the questions in %s", db.title)
		for j, t := range trials {
			// The first database checks every run. The others stop when they have taken long enough for a figure.
			limit := q.window / 50
			var firstErr error
			if i == 0 {
				limit = math.MaxInt64
				_, firstErr = db.repeat(first[j], limit)
			}
			median, err := db.repeat(t, limit)
			times[i], t.failure = append(times[i], median), cmp.Or(t.failure, first[j].failure)
			failures = append(failures, firstErr, err)
		}
		db.close()
	}
	for i, db := range databases {
		rows = append(rows, compareTrials(trials, "", db.title, func(j int) float64 { return times[i][j] }, db.each, db.median)...)
	}
	return rows, errors.Join(failures...)
}

// repeat runs a trial's statements up to a limit of time, checks its answers, and returns their median milliseconds.
func (db *database) repeat(t *trial, limit time.Duration) (float64, error) {
	var times []time.Duration
	for i, started := 0, time.Now(); i < len(t.runs) && time.Since(started) < limit; i++ {
		statements := t.runs[i].constants.Replace(t.sql())
		want, took, err := db.run(statements)
		if err != nil {
			return math.NaN(), fmt.Errorf("%s: %w", t.name, err)
		}
		times = append(times, took)
		if err := t.check(t.runs[i].cells, want); err != nil && t.failure == nil {
			t.fail(fmt.Errorf("%w, by %s: %s", err, db.title, statements))
		}
	}
	if len(times) == 0 {
		return math.NaN(), nil
	}
	return percentile(times, 50), nil
}

// measureUnderChurn times the indexed page, and then the questions, while the fleet changes.
func (q *questioning) measureUnderChurn(ctx context.Context, idle []*trial) ([]row, error) {
	log.Print("timing the indexed page at rest")
	still, err := q.load(ctx, q.testbed, indexedPage)
	if err != nil {
		return nil, err
	}
	log.Print("timing it and the questions under churn")
	if _, err := q.src.setChurn(ctx, q.churn); err != nil {
		return nil, err
	}
	moving, loadErr := q.load(ctx, q.testbed, indexedPage)
	busy, _ := q.rotate(ctx, idle, q.questionRounds())
	if _, err := q.src.setChurn(ctx, 0); err != nil || loadErr != nil {
		return nil, errors.Join(err, loadErr)
	}
	under := fmt.Sprintf(", under %s changes a second", thousands(int(q.churn)))
	return append(compareTrials(busy, under, "at rest", func(i int) float64 { return idle[i].median() }, atMost(3), atMost(3)),
		row{"The indexed page's p99" + under, "at rest", percentile(moving.times, 99), percentile(still.times, 99), "%.1f ms", atMost(2)}), nil
}
