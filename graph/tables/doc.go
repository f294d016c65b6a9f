// Package tables is generated: for each object type, the code that calls its
// model's fields for package direct. It is apart from gqlgen's output so that
// a change to the direct executor does not compile that again.
package tables
