package main

import (
	"fmt"
	"math"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"
)

// row is one figure and its baseline. Less is better, unless the target says otherwise.
type row struct {
	what, against  string
	ours, baseline float64
	// unit is the format of either figure.
	unit string
	// target is nil for a figure that is only reported.
	target *target
}

// format writes one of the row's figures. One that is infinite stands for a refusal or a wrong answer.
func (r row) format(figure float64) string {
	switch {
	case math.IsInf(figure, 0):
		return "failed"
	case math.IsNaN(figure):
		return "unknown"
	default:
		return fmt.Sprintf(r.unit, figure)
	}
}

type target struct {
	text string
	met  func(ours, baseline float64) bool
	// limit gives the figure that would just meet the target, for a plot to mark. It may be nil.
	limit func(baseline float64) float64
	// overloaded means that the machine did not keep up with the load that the target speaks of.
	overloaded bool
}

func (t *target) verdict(ours, baseline float64) string {
	switch {
	case t.overloaded:
		return "**no verdict: overloaded**"
	case !math.IsInf(ours, 0) && t.met(ours, baseline):
		return "met"
	default:
		return "**missed**"
	}
}

// ceiling is a target that the figure must not exceed.
func ceiling(text string, limit func(baseline float64) float64) *target {
	return &target{text: text, limit: limit, met: func(ours, baseline float64) bool { return ours <= limit(baseline) }}
}

func atMost(ratio float64) *target {
	return ceiling("≤ "+ratioText(ratio), func(baseline float64) float64 { return ratio * baseline })
}

func within(ms float64) *target {
	return ceiling(fmt.Sprintf("≤ baseline + %g ms", ms), func(baseline float64) float64 { return baseline + ms })
}

func atLeast(ratio float64) *target {
	limit := func(baseline float64) float64 { return ratio * baseline }
	return &target{text: "≥ " + ratioText(ratio), limit: limit, met: func(ours, baseline float64) bool { return ours >= limit(baseline) }}
}

func equal() *target {
	return &target{text: "equal", met: func(ours, baseline float64) bool { return ours == baseline }}
}

// thousands writes a count with commas.
func thousands(n int) string {
	if n < 1000 {
		return fmt.Sprint(n)
	}
	return fmt.Sprintf("%s,%03d", thousands(n/1000), n%1000)
}

func ratioText(ratio float64) string {
	switch {
	case math.IsNaN(ratio) || math.IsInf(ratio, 0) || ratio <= 0:
		return "unknown"
	case ratio <= 0.1:
		return fmt.Sprintf("1/%.0f", 1/ratio)
	case ratio <= 0.5:
		return fmt.Sprintf("1/%.2g", 1/ratio)
	default:
		return fmt.Sprintf("%.2f×", ratio)
	}
}

func markdown(rows []row) string {
	var out strings.Builder
	out.WriteString("| Figure | Fleetgraph | Baseline | The baseline is | Ratio | Target | Result |\n|---|--:|--:|---|--:|---|---|\n")
	for _, r := range rows {
		goal, result := "none", ""
		if r.target != nil {
			goal, result = r.target.text, r.target.verdict(r.ours, r.baseline)
		}
		fmt.Fprintf(&out, "| %s | %s | %s | %s | %s | %s | %s |\n", r.what,
			r.format(r.ours), r.format(r.baseline), r.against, ratioText(r.ours/r.baseline), goal, result)
	}
	return out.String()
}

// machine describes the hardware.
func machine() string {
	find := func(path, pattern string) string {
		text, _ := os.ReadFile(path) // What cannot be read is unknown.
		if match := regexp.MustCompile(pattern).FindSubmatch(text); match != nil {
			return string(match[1])
		}
		return "unknown"
	}
	memory := "unknown"
	if kibibytes, err := strconv.ParseFloat(find("/proc/meminfo", `MemTotal:\s*(\d+)`), 64); err == nil {
		memory = fmt.Sprintf("%.0f GiB", kibibytes/(1<<20))
	}
	return fmt.Sprintf("Processor: %s, %d cores. Memory: %s. %s, %s/%s.", find("/proc/cpuinfo", `model name\s*: (.*)`),
		runtime.NumCPU(), memory, runtime.Version(), runtime.GOOS, runtime.GOARCH)
}

// percentile returns the nearest-rank percentile in milliseconds. It sorts times, which must not be empty.
func percentile(times []time.Duration, p int) float64 {
	slices.Sort(times)
	return times[(len(times)*p+99)/100-1].Seconds() * 1000
}
