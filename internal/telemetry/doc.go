// Package telemetry tells operators what a gateway is doing: metrics, and a
// log line and a span for each operation.
//
// No metric label holds a value that a caller chooses. No log line or span holds a
// token, a document, a variable, or an error message, which may quote any of those.
// Metrics about clusters are computed from the snapshot at scrape time.
package telemetry
