package view

import "slices"

// The number of items on a page.
const (
	DefaultPageSize = 100
	MaxPageSize     = 10_000
)

// Paging picks a page, as Relay's arguments do.
type Paging struct {
	First, Last   *int
	After, Before *string
}

// Page is a run of a list's items. Its methods are safe for concurrent use.
type Page struct {
	list          *List
	items         []item
	after, before *place
	// moreBefore and moreAfter say that the window between the cursors was cut at that end.
	moreBefore, moreAfter bool
}

type item struct {
	place
	object Object
}

// Check reports whether the paging arguments are valid for the list, without reading it.
func (l *List) Check(paging Paging) error {
	_, err := l.window(paging)
	return err
}

func (l *List) window(paging Paging) (*Page, error) {
	for _, size := range []struct {
		name  string
		value *int
	}{{"first", paging.First}, {"last", paging.Last}} {
		switch {
		case size.value == nil:
		case *size.value < 0:
			return nil, BadInput("%s is %d, but a page size cannot be negative", size.name, *size.value)
		case *size.value > MaxPageSize:
			return nil, OverLimit("%s is %d, but a page holds at most %d items", size.name, *size.value, MaxPageSize)
		}
	}
	p := &Page{list: l}
	var err error
	if p.after, err = l.order.parseCursor("after", paging.After); err != nil {
		return nil, err
	}
	if p.before, err = l.order.parseCursor("before", paging.Before); err != nil {
		return nil, err
	}
	return p, nil
}

// Page returns one page. Without a size it has the first 100 items, or with
// only a before cursor the 100 items before that.
func (l *List) Page(paging Paging) (*Page, error) {
	p, err := l.window(paging)
	if err != nil {
		return nil, err
	}
	size, backward := DefaultPageSize, p.before != nil && p.after == nil
	if paging.First != nil {
		size, backward = *paging.First, false
	} else if paging.Last != nil {
		size, backward = *paging.Last, true
	}

	if !l.allocatePage(size) {
		return p, l.Err()
	}
	pick := picker{order: l.order, size: size + 1, from: p.after, until: p.before, backward: backward}
	if backward {
		pick.from, pick.until = p.before, p.after
	}
	p.items = pick.run(l.sources)
	more := len(p.items) > size
	p.items = p.items[:min(size, len(p.items))]
	if backward {
		slices.Reverse(p.items)
		p.moreBefore = more
	} else {
		p.moreAfter = more
	}
	if paging.Last != nil && len(p.items) > *paging.Last {
		p.items, p.moreBefore = p.items[len(p.items)-*paging.Last:], true
	}
	l.v.spend(costItem * len(p.items))
	return p, l.Err()
}

// Len returns the number of items.
func (p *Page) Len() int { return len(p.items) }

// Object returns item i.
func (p *Page) Object(i int) Object { return p.items[i].object }

// Cursor returns the cursor of item i.
func (p *Page) Cursor(i int) string { return p.list.order.cursor(&p.items[i].place) }

// HasNext reports whether the list goes on after the page.
func (p *Page) HasNext() bool { return p.moreAfter || p.anyFrom(p.before, false) }

// HasPrevious reports whether the list has items before the page.
func (p *Page) HasPrevious() bool { return p.moreBefore || p.anyFrom(p.after, true) }

// anyFrom reports whether some item stands at the cursor or beyond it.
func (p *Page) anyFrom(cursor *place, backward bool) bool {
	if cursor == nil {
		return false
	}
	pick := picker{order: p.list.order, size: 1, from: cursor, inclusive: true, backward: backward}
	return len(pick.run(p.list.sources)) > 0
}
