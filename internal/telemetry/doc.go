// Package telemetry tells operators what a gateway is doing: metrics, and a
// log line and a span for each operation.
//
// No label holds anything that a caller chooses, and no line or span holds a
// token, a document, a variable or an error's message, which may quote one.
// Figures about clusters are read from the snapshot when they are scraped.
package telemetry
