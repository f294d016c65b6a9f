package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

const documentPath = "docs/performance.md"

// document is the path of a Markdown page that has a pair of markers for each group. Plots go in a folder beside it.
type document string

// split returns the page up to and with a group's opening marker, and from its closing one.
func (d document) split(group string) (head, tail string, err error) {
	text, err := os.ReadFile(string(d))
	if err != nil {
		return "", "", err
	}
	opening, closing := "<!-- bench:"+group+" -->", "<!-- /bench:"+group+" -->"
	head, rest, _ := strings.Cut(string(text), opening)
	_, tail, found := strings.Cut(rest, closing)
	if !found {
		return "", "", fmt.Errorf("%s lacks %s followed by %s", d, opening, closing)
	}
	return head + opening, closing + tail, nil
}

// check finds a missing marker before the minutes of measuring.
func (d document) check(chosen []group) (failed error) {
	for _, g := range chosen {
		_, _, err := d.split(g.name)
		failed = errors.Join(failed, err)
	}
	return failed
}

// record replaces one group's table and plot, and nothing else.
func (d document) record(r result) error {
	head, tail, err := d.split(r.group)
	if err != nil {
		return err
	}
	link := "plots/" + r.group + ".svg"
	path := filepath.Join(filepath.Dir(string(d)), link)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	if err := os.WriteFile(path, []byte(plot(r.rows)), 0o644); err != nil {
		return err
	}
	body := fmt.Sprintf("\n\n%s\n![The table's figures that have a target, each beside its baseline](%s)\n\n%s\n\n", r.table(), link, machine())
	return os.WriteFile(string(d), []byte(head+body+tail), 0o644)
}
