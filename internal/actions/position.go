package actions

import "time"

// position is how far a container's log has been delivered, over all its runs.
// The zero value is its start.
//
// Kubernetes resumes a log only from a whole second, so each new request
// repeats some lines. Stdout and stderr are stamped apart, so times may go
// back a little from one line to the next.
type position struct {
	// last is the time of the last line, and ties how many in a row had it.
	last time.Time
	ties int
	// latest is the greatest time of any line.
	latest time.Time
}

func (p *position) advance(line *Line) {
	if line.Time == nil {
		return
	}
	if !line.Time.Equal(p.last) {
		p.last, p.ties = *line.Time, 0
	}
	if p.ties++; p.last.After(p.latest) {
		p.latest = p.last
	}
}

// repeats reports whether a line of a resumed log was delivered already. It
// uses up p, so give each request a copy.
func (p *position) repeats(line *Line) bool {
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
