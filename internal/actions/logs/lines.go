package logs

import (
	"bufio"
	"errors"
	"io"
	"iter"
	"strings"
	"time"
)

const (
	// maxLineBytes bounds the text of a line.
	maxLineBytes = 32 << 10
	// timestampBytes allows for a timestamp with a zone, its space and a CRLF.
	timestampBytes = len(time.RFC3339Nano) + 3
)

// Line is one line of a container's log.
type Line struct {
	PodName, Container string
	// Time is nil for a line that came without a timestamp.
	Time *time.Time
	// Text is valid UTF-8, without the line's end.
	Text string
	// Truncated means that the line was longer than Text.
	Truncated bool
}

// nodeError is a failure that the kubelet wrote into a log, having already answered 200.
type nodeError struct{ message string }

func (e nodeError) Error() string { return e.message }

func isNodeError(err error) bool { return errors.As(err, &nodeError{}) }

// noSuchLog starts the kubelet's error for a container that its runtime does not have.
const noSuchLog = "unable to retrieve container logs for "

// readLines yields the lines of a log with timestamps, and then the error that cut
// it short, if any. A line that such an error cuts in two is left out.
//
// The kubelet stamps every line of a container's, and writes its own errors last, with neither
// a timestamp nor a line end. Some other nodes stamp nothing, and their lines are passed on.
func readLines(body io.Reader, pod, container string) iter.Seq2[*Line, error] {
	return func(yield func(*Line, error) bool) {
		r := bufio.NewReaderSize(body, timestampBytes+maxLineBytes)
		for stamped := true; ; {
			start, err := r.ReadSlice('\n')
			raw := string(start)
			overlong := errors.Is(err, bufio.ErrBufferFull)
			for errors.Is(err, bufio.ErrBufferFull) {
				_, err = r.ReadSlice('\n')
			}
			if err != nil && !errors.Is(err, io.EOF) {
				yield(nil, err)
				return
			}
			if raw == "" {
				return
			}
			line := parseLine(raw)
			unended := !strings.HasSuffix(raw, "\n") && !overlong
			if line.Time == nil && stamped && (unended || strings.HasPrefix(raw, noSuchLog)) {
				yield(nil, nodeError{line.Text})
				return
			}
			stamped = line.Time != nil
			line.PodName, line.Container, line.Truncated = pod, container, line.Truncated || overlong
			if !yield(line, nil) || err != nil {
				return
			}
		}
	}
}

func parseLine(raw string) *Line {
	line := &Line{Text: strings.TrimSuffix(strings.TrimSuffix(raw, "\n"), "\r")}
	stamp, text, _ := strings.Cut(line.Text, " ")
	if at, err := time.Parse(time.RFC3339Nano, stamp); err == nil {
		line.Time, line.Text = new(at.UTC()), text
	}
	line.Text = strings.ToValidUTF8(line.Text, "\uFFFD")
	if len(line.Text) > maxLineBytes {
		// The cut may fall inside a character.
		line.Text, line.Truncated = strings.ToValidUTF8(line.Text[:maxLineBytes], ""), true
	}
	return line
}

// resumePoint is how far a container's log has been delivered, across restarts.
// The zero value is its start.
//
// Kubernetes resumes a log only from a whole second, so each new request
// repeats some lines. Stdout and stderr are timestamped separately, so times may go
// back a little from one line to the next.
type resumePoint struct {
	// last is the time of the last line, and ties how many in a row had it.
	last time.Time
	ties int
	// latest is the greatest time of any line.
	latest time.Time
}

func (p *resumePoint) advance(line *Line) {
	if line.Time == nil {
		return
	}
	if !line.Time.Equal(p.last) {
		p.last, p.ties = *line.Time, 0
	}
	p.ties++
	if p.last.After(p.latest) {
		p.latest = p.last
	}
}

// repeats reports whether a line of a resumed log was delivered already. It
// uses up p, so give each request a copy.
func (p *resumePoint) repeats(line *Line) bool {
	switch {
	case p.ties == 0 || line.Time == nil:
		return false
	case line.Time.After(p.latest):
		p.ties = 0
		return false
	case line.Time.Equal(p.last):
		p.ties--
	}
	return true
}
