// Package differential tests graph/executor against gqlgen's own executor: both
// run the same random documents, and must give the same bytes and errors.
//
// gqlgen's executor is over 100,000 lines, and is not committed. The test generates
// it in a temporary directory, and runs itself again with that code laid over the
// checkout by `go test -overlay`. The quick tag leaves the test out.
package differential
