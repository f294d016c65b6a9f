package view

import (
	"encoding/json"
	"strings"
)

// pageCursor is a place in an order, not an offset: it stays good while
// objects come and go, even the one that it was made from.
type pageCursor struct {
	Order  string  `json:"o,omitempty"`
	Known  bool    `json:"k,omitempty"`
	Number float64 `json:"n,omitempty"`
	Text   string  `json:"t,omitempty"`
	Path   string  `json:"p"`
}

// name tells apart the orders whose cursors do not mix.
func (order Order) name() string {
	name := string(order.By)
	if order.Column != nil {
		name += " " + strings.ToLower(*order.Column)
	}
	if order.Range != nil {
		name += " " + *order.Range
	}
	if order.Descending {
		return "-" + name
	}
	return name
}

func (order Order) cursor(p *place) string {
	encoded, err := json.Marshal(pageCursor{order.name(), p.known, p.number, p.text, p.path()})
	if err != nil {
		panic(err) // only an infinite number could fail, and no value is one
	}
	return opaque.EncodeToString(encoded)
}

func (order Order) parseCursor(argument string, text *string) (*place, error) {
	if text == nil {
		return nil, nil
	}
	var c pageCursor
	encoded, err := opaque.DecodeString(*text)
	if err == nil {
		err = json.Unmarshal(encoded, &c)
	}
	ref, ok := parsePath(c.Path)
	switch {
	case err != nil || !ok:
		return nil, BadInput("%s: %.80q is not a page cursor that this server gave out", argument, *text)
	case c.Order != order.name():
		return nil, BadInput("%s: the cursor belongs to another order; keep the order while paging, or start again without it", argument)
	case !c.Known || order.By == "":
		return &place{Ref: ref}, nil
	}
	return &place{sortValue{true, c.Number, c.Text}, ref}, nil
}
