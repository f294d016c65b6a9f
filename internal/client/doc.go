// Package client is the caller behind `fleetgraph query`. It prepares a
// document, sends it to a gateway, and tells a whole answer from one that has
// errors or gaps.
//
// A gap shows only in `coverage`, a cut in `truncated` or `omitted`, and a failed
// write in its payload's `errors`, which a document need not select. So the client
// selects them itself under an alias, and takes them out of the answer again.
package client
