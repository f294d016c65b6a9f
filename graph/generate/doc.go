// Command generate runs gqlgen with two plugins. Run it with `make generate`. It
// does not need its earlier output to compile.
//
// The expand plugin reads the schema's sources, kinds.BuiltIn and the hand-written
// declarations in graph/model. It adds the repetitive parts of the schema, writes
// the result to graph/generated, and writes the *_gen.go files of graph/model and
// resolvers. gqlgen then binds each field to Go code, as gqlgen.yml says. The table
// plugin writes those bindings to graph/generated as the table of fields, which
// takes the place of gqlgen's executor.
//
// # Adding a kind
//
// Define it in internal/kinds as a variable named after the kind, and write its type:
//
//	"Limits how many pods may be evicted at once."
//	type PodDisruptionBudget implements Resource {
//	  "How many pods may be evicted now."
//	  disruptionsAllowed: Int!
//	}
//
// The generator adds its model, its subscription, and a list and a lookup by name
// on Query, Cluster and (if it is namespaced) Namespace. If the type's name differs
// from the kind's, give the kind's with @kind(name: "Node"). @kind(list: "rbacRoles")
// renames its list on Cluster and Namespace.
//
// # Adding a field
//
// A field that copies a value from the Kubernetes object needs no Go code. It binds
// to the Go field with the same JSON name, at the top level or under spec, status
// or metadata. For any other source, give its path: @from(path: "spec.dnsPolicy").
// A path may pass through a list, as status.podIPs.ip does. The generator fails if
// there is no match, more than one, or a pair of types that is not in this table:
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
// If graph/model declares the object type T by hand, as it does Quantity, the
// generated code calls newT(*resource, source) to make one.
//
// For a field with logic, write a method of the same name on the type's model, or
// on the resource or workload that the model embeds. A resource's model has obj,
// its view.Object, and src(), the decoded object. A nested model has src, and of,
// the resource that contains it. For a connection `pods`, write only podsScope().
//
// Give a method a context only if it waits for a cluster. The executor builds a
// context for each such call, and runs such fields concurrently. A method must not
// change its arguments, which are converted once and shared by all of its calls.
//
// For a root field, write a method in package resolvers, which does not compile
// until it has one. Its signature is in graph/generated, in QueryResolver,
// MutationResolver or SubscriptionResolver.
//
// # What the generator adds to the schema
//
//   - A type inherits the interfaces and fields of its interfaces. It may redeclare
//     a field, and then inherits the description if it gives none.
//   - A field of type XConnection gets filter, order and paging arguments, and one
//     of type XChanges gets filter and since. Both types are defined for X.
//   - Each `extend type` is merged into its type, so that a domain can stay in one file.
//
// A hand-written field or argument always overrides a generated one.
package main
