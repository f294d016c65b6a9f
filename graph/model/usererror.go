package model

// UserError is why a mutation did not do what was asked.
type UserError struct {
	Field         *string
	Message, Code string
}

// NewUserError returns a UserError. The field is empty if no one field is at fault.
func NewUserError(field, code, message string) *UserError {
	return &UserError{Field: optional(field), Message: message, Code: code}
}
