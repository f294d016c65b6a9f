package yamltext

import (
	"strings"
	"unicode/utf8"
)

// writer is the output, and where in a line it stands.
type writer struct {
	out strings.Builder
	// limit is the length beyond which the output is given up. Zero is none.
	limit int
	// column counts characters.
	column int
	// inContent says that the line has more than indentation and markers.
	inContent bool
	// needsSpace says that a token may not follow directly.
	needsSpace bool
}

func (w *writer) full() bool { return w.limit > 0 && w.out.Len() > w.limit }

// write appends text that has no line break.
func (w *writer) write(text string) {
	w.append(text)
	w.column += utf8.RuneCountInString(text)
	w.inContent, w.needsSpace = true, true
}

func (w *writer) append(text string) {
	if !w.full() {
		// Grow doubles the buffer, where appending would copy it for every further quarter.
		w.out.Grow(len(text))
		w.out.WriteString(text)
	}
}

// token writes text, with a space before it if it needs one.
func (w *writer) token(text string) {
	if w.needsSpace {
		w.write(" ")
	}
	w.write(text)
}

// marker writes the dash, question mark or colon after which a collection may begin on the same line.
func (w *writer) marker(text string) {
	w.write(text)
	w.inContent = false
}

func (w *writer) lineBreak(text string) {
	w.append(text)
	w.column, w.inContent, w.needsSpace = 0, false, false
}

const spaces = "                                                                "

// startLine moves to a column, on a new line unless this one is still empty.
func (w *writer) startLine(indent int) {
	if w.inContent {
		w.lineBreak("\n")
	}
	for w.column < indent && !w.full() {
		n := min(indent-w.column, len(spaces))
		w.append(spaces[:n])
		w.column += n
	}
	w.needsSpace = false
}
