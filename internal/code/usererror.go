package code

import "fmt"

// UserError is an expected failure of a mutation, which its caller may be shown.
// It never quotes a credential, nor input that may be one pasted into the wrong field.
type UserError struct {
	// Field is the argument or the path in an object that is at fault, or empty.
	Field         string
	Code, Message string
}

// NewUserError returns a UserError with a formatted message.
func NewUserError(field, code, format string, args ...any) UserError {
	return UserError{Field: field, Code: code, Message: fmt.Sprintf(format, args...)}
}

func (e UserError) Error() string { return e.Message }

// OptionalField returns Field as the schema has it: nil if it is empty.
func (e UserError) OptionalField() *string {
	if e.Field == "" {
		return nil
	}
	return &e.Field
}

// UserErrors is every reason why a mutation was refused. As an error it is never empty.
type UserErrors []UserError

func (e UserErrors) Error() string { return e[0].Message }

// Add appends a UserError with a formatted message.
func (e *UserErrors) Add(field, code, format string, args ...any) {
	*e = append(*e, NewUserError(field, code, format, args...))
}

// Wrap returns a copy with a prefix and a suffix added to each message.
func (e UserErrors) Wrap(prefix, suffix string) (wrapped UserErrors) {
	for _, one := range e {
		wrapped.Add(one.Field, one.Code, "%s%s%s", prefix, one.Message, suffix)
	}
	return wrapped
}

// Err returns e as an error, or nil if it is empty.
func (e UserErrors) Err() error {
	if len(e) == 0 {
		return nil
	}
	return e
}
