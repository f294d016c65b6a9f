package view

import "github.com/fleetgraph/fleetgraph/internal/code"

// OverLimit returns an error that says which stated limit the caller has passed.
func OverLimit(format string, args ...any) error {
	return code.Errorf(code.LimitExceeded, format, args...)
}

// BadInput returns an error that blames the caller's input.
func BadInput(format string, args ...any) error {
	return code.Errorf(code.BadUserInput, format, args...)
}
