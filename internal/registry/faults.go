package registry

import (
	"fmt"

	"github.com/fleetgraph/fleetgraph/internal/code"
)

// Fault is one reason why a request is refused. It never quotes a credential,
// nor input that may be one pasted into the wrong field.
type Fault struct {
	// Field is the path to the input at fault, or empty.
	Field, Code, Message string
}

// Faults is every reason why a request is refused.
type Faults []Fault

func (f Faults) Error() string { return f[0].Message }

func fault(field, code, format string, args ...any) error {
	return Faults{{field, code, fmt.Sprintf(format, args...)}}
}

func (f *Faults) add(field, code, format string, args ...any) {
	*f = append(*f, Fault{field, code, fmt.Sprintf(format, args...)})
}

func (f *Faults) bad(field, format string, args ...any) {
	f.add(field, code.BadUserInput, format, args...)
}

func (f Faults) orNil() error {
	if len(f) == 0 {
		return nil
	}
	return f
}
