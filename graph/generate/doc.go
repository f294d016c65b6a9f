// Command generate derives all that repeats in the schema and its models, and
// then runs gqlgen. Run it as `go generate ./graph/...`. It does not need its
// earlier output to compile.
//
// It reads schema.graphqls, graph/schema/*.graphqls, kinds.BuiltIn and the
// hand-written declarations in graph/model. It writes the served schema and the
// executor to graph/generated, and the *_gen.go files of graph/model, graph/tables
// and resolvers.
//
// # Adding a kind
//
// Define it in internal/kinds as a variable named after the kind, and write its type:
//
//	"Limits how many pods may be evicted at once."
//	type PodDisruptionBudget implements Resource {
//	  "How many may be evicted now."
//	  disruptionsAllowed: Int!
//	}
//
// That gives it a model, a list and a lookup by name on Query, Cluster and (if
// it is namespaced) Namespace, and a subscription. A type whose name is not the
// kind's says so with @kind(name: "Node").
//
// # What the schema gains
//
//   - A type inherits its interfaces' interfaces and fields. It may restate a
//     field, and need not repeat the description.
//   - A field of type XConnection gains filter, order and paging arguments, one
//     of type XChanges gains filter and since, and both types are defined.
//   - `extend type` adds fields from another file, and so lets a domain stay in one.
//
// A field that is written by hand always wins over a derived one.
//
// # Adding a field
//
// A field that only copies from the Kubernetes object needs no Go. It binds to
// the Go field with its JSON name, looked for at the top and under spec, status
// and metadata, or to @from(path: "spec.dnsPolicy"). A path may pass through a
// list, as status.podIPs.ip does. No match, two matches, or a type that could
// lose or invent a value stop the generator.
//
//	Go                     GraphQL
//	string                 String!, String (empty is null), or an enum (ClusterIP is CLUSTER_IP)
//	int32, int64           Int!, Long!; or Int, Long (zero is null)
//	*int32, *int64         Int, Long
//	bool, *bool            Boolean! (nil is false); *bool also Boolean
//	Time, MicroTime        Time (zero is null)
//	IntOrString            IntOrString
//	map[string]string      StringMap!
//	slice                  [T!]!
//	struct                 an object type, whose fields bind by the same rules
//
// An object type that graph/model declares by hand is made by calling its
// newT(*resource, source); Quantity and ResourceList are made so.
//
// A field with logic is a method of its name in graph/model, on the type's model
// or on the resource or workload that it embeds. It takes no context, which
// would cost a goroutine. A resource's model has obj, its view.Object, and src(),
// the decoded object; a nested one has src, and of, the resource that holds it.
// For a connection `pods`, write only podsScope() scopes.Scope. Root fields that
// are not derived are methods in the resolvers package.
//
// # The direct executor's tables
//
// A gqlgen plugin turns gqlgen's bindings into graph/tables: for each type one
// function, with a case for each field that calls the model and hands the value
// to a writer of package direct. New kinds and fields need no work. A field that
// takes a context, or whose shape has no writer (a list of lists or of numbers),
// is left out, and gqlgen executes any operation that selects it; a test in
// internal/server lists those fields. Arguments are converted by gqlgen's code
// once for an operation and then shared, so a method must not change them.
package main
