package kinds

// The gateway's own annotations, which writes set and queries show.
const (
	DisplayNameAnnotation = "fleetgraph.dev/display-name"
	DescriptionAnnotation = "fleetgraph.dev/description"
	CreatorAnnotation     = "fleetgraph.dev/creator"
)
