package cache

// TableOf returns a table of records that belongs to no store, and takes them over.
func TableOf(records []*Record) *Table {
	t := newTable("")
	t.State, t.detached = TableReady, true
	t.load(records)
	return t
}

// Detached reports whether the table comes from [TableOf], so that no log has its changes.
func (t *Table) Detached() bool { return t.detached }
