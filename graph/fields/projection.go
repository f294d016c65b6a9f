package fields

// Projectable is a model whose fields that have a Path can be read from a stand-in, which costs less to fill.
type Projectable interface {
	// Projector returns what makes stand-ins for models of this one's type, or nil if they can have none.
	// A stand-in holds only the values at the paths, which are lists of JSON names.
	Projector(paths [][]string) Projector
}

// Projector lends stand-ins. It is safe for concurrent use.
type Projector interface {
	// Borrow returns a model's stand-in.
	Borrow(model any) (standIn any)
	// Return ends the use of a stand-in, and of all that was read from it.
	Return(standIn any)
}
