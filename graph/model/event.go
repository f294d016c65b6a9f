package model

import (
	"time"

	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

// FirstSeenAt returns when the event first occurred.
func (m *Event) FirstSeenAt() *time.Time { return timestamp(kinds.EventFirstSeen(m.src())) }

// LastSeenAt returns when the event last occurred.
func (m *Event) LastSeenAt() *time.Time { return timestamp(kinds.EventLastSeen(m.src())) }

// Count returns how often the event occurred.
func (m *Event) Count() int32 { return kinds.EventCount(m.src()) }
