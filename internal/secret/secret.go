// Package secret holds credentials in a type that cannot be printed, logged or encoded by accident.
package secret

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"unique"
)

const placeholder = "[secret]"

// Value is a token, password, key or other text that must stay out of logs and errors.
// Only [Value.Reveal] returns the text. The zero Value is empty, and Values compare with ==.
type Value struct {
	// A handle prints as an address, even where fmt reaches it through an unexported field.
	text unique.Handle[string]
}

// New returns text as a Value.
func New(text string) Value {
	if text == "" {
		return Value{}
	}
	return Value{unique.Make(text)}
}

// Reveal returns the text. Call it where the secret is used, and keep no copy.
func (v Value) Reveal() string {
	if v.IsZero() {
		return ""
	}
	return v.text.Value()
}

// IsZero reports whether the text is empty.
func (v Value) IsZero() bool { return v == Value{} }

// Format implements [fmt.Formatter]. It writes a placeholder for every verb.
func (Value) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, placeholder) }

// LogValue implements [slog.LogValuer].
func (Value) LogValue() slog.Value { return slog.StringValue(placeholder) }

// MarshalText always fails, because a placeholder written to storage would lose the secret silently.
func (Value) MarshalText() ([]byte, error) { return nil, errors.New("a secret cannot be encoded") }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (v *Value) UnmarshalText(text []byte) error {
	*v = New(string(text))
	return nil
}
