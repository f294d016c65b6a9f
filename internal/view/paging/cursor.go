package paging

import (
	"encoding/json"
	"strings"

	"github.com/fleetgraph/fleetgraph/internal/view"
)

// cursor is the encoded form of a sort key. It stays valid while
// objects come and go, even the one that it was made from.
type cursor struct {
	Order  string  `json:"o,omitempty"`
	Known  bool    `json:"k,omitempty"`
	Number float64 `json:"n,omitempty"`
	Text   string  `json:"t,omitempty"`
	Path   string  `json:"p"`
}

// name identifies the order in a cursor, which is valid in no other.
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

func (order Order) encodeCursor(key *sortKey) string {
	encoded, err := json.Marshal(cursor{order.name(), key.known, key.number, key.text, key.Path()})
	if err != nil {
		panic(err) // Only an infinite number could fail, and no value is one.
	}
	return view.Encoding.EncodeToString(encoded)
}

func (order Order) parseCursor(argument string, text *string) (*sortKey, error) {
	if text == nil {
		return nil, nil
	}
	var c cursor
	encoded, err := view.Encoding.DecodeString(*text)
	if err == nil {
		err = json.Unmarshal(encoded, &c)
	}
	ref, ok := view.ParsePath(c.Path)
	switch {
	case err != nil || !ok:
		return nil, view.BadInput("%s: %.80q is not a page cursor issued by this gateway", argument, *text)
	case c.Order != order.name():
		return nil, view.BadInput("%s: the cursor belongs to another order; keep the order while paging, or start again without it", argument)
	case !c.Known || order.By == "":
		return &sortKey{Ref: ref}, nil
	}
	return &sortKey{sortValue{true, c.Number, c.Text}, ref}, nil
}
