package view

import "fmt"

// The values of an error's extensions.code.
const (
	CodeBadUserInput  = "BAD_USER_INPUT"
	CodeForbidden     = "FORBIDDEN"
	CodeLimitExceeded = "LIMIT_EXCEEDED"
	// CodeUnavailable means that the answer cannot be known just now.
	CodeUnavailable = "UNAVAILABLE"
)

type codedError struct{ code, message string }

func (e codedError) Error() string { return e.message }

// Code returns the error's extensions.code.
func (e codedError) Code() string { return e.code }

func errorf(code, format string, args ...any) error {
	return codedError{code, fmt.Sprintf(format, args...)}
}

// OverLimit returns an error that says which stated limit the caller has passed.
func OverLimit(format string, args ...any) error { return errorf(CodeLimitExceeded, format, args...) }

// BadInput returns an error that blames the caller's input.
func BadInput(format string, args ...any) error { return errorf(CodeBadUserInput, format, args...) }
