package main

import (
	"fmt"
	"html"
	"math"
	"strings"
)

// A plot's measures, in pixels.
const (
	plotWidth, longestBar = 760, 340
	pairHeight, barHeight = 62, 11
)

// Middle tones, since a plot has no background and cannot know whether its page is light or dark.
const (
	textColor     = "#747d89"
	oursColor     = "#2f81f7"
	baselineColor = "#9099a5"
	targetColor   = "#d9730d"
)

// plot draws each row that has a target and both its figures as two bars. Each pair has its own linear scale, from zero.
func plot(rows []row) string {
	var pairs strings.Builder
	height := 0
	for _, r := range rows {
		if sum := r.ours + r.baseline; r.target != nil && !math.IsInf(sum, 0) && !math.IsNaN(sum) {
			fmt.Fprintf(&pairs, "<g transform=\"translate(2 %d)\">\n%s</g>\n", height, pair(r))
			height += pairHeight
		}
	}
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" `+
		`font-family="system-ui, sans-serif" font-size="12" fill="%s">`+"\n%s</svg>\n", plotWidth, height, textColor, pairs.String())
}

func pair(r row) string {
	var limit float64
	if r.target.limit != nil {
		limit = r.target.limit(r.baseline)
	}
	length := func(value float64) float64 {
		if value <= 0 {
			return 0
		}
		// A hairline shows that a figure is tiny, not missing.
		return max(1, longestBar*value/max(r.ours, r.baseline, limit))
	}
	bar := func(y int, value float64, color, label string) string {
		return fmt.Sprintf(`<rect y="%d" width="%.1f" height="%d" fill="%s"/><text x="%d" y="%d">%s</text>`+"\n",
			y, length(value), barHeight, color, longestBar+10, y+barHeight-1, label)
	}
	verdict := strings.Trim(r.target.verdict(r.ours, r.baseline), "*")
	out := fmt.Sprintf(`<text y="13" font-weight="600">%s</text>`+"\n", html.EscapeString(strings.NewReplacer("*", "", "`", "").Replace(r.what))) +
		bar(21, r.ours, oursColor, fmt.Sprintf(`<tspan fill="%s" font-weight="600">%s</tspan> · <tspan fill="%s">target %s</tspan> · %s`,
			oursColor, fmt.Sprintf(r.unit, r.ours), targetColor, html.EscapeString(r.target.text), verdict)) +
		bar(37, r.baseline, baselineColor, fmt.Sprintf(r.unit, r.baseline)+" · "+html.EscapeString(r.against))
	if limit > 0 {
		out += fmt.Sprintf(`<path d="M%.1f 18v17" stroke="%s" stroke-width="2"/>`+"\n", length(limit), targetColor)
	}
	return out
}
