package server

import (
	"regexp"
	"strings"

	"github.com/vektah/gqlparser/v2/gqlerror"
)

// quotedValue matches the messages in which the parser and the validator go on to quote a value.
var quotedValue = regexp.MustCompile(`(?s)^(Expected value of type "[^"]*"|.*? cannot represent [^:]*|` +
	`(?:Unexpected|Expected \S+, found) (?:String|BlockString|Name|Int|Float)|Invalid character escape sequence)[,: ].*`)

// withholdValues keeps a mutation's literals out of errors, since they may be
// credentials. An error's location still points at the value. A document that
// does not parse has no operations to look at, so this goes by the text.
func withholdValues(query string, errs gqlerror.List) gqlerror.List {
	if !strings.Contains(query, "mutation") {
		return errs
	}
	withheld := make(gqlerror.List, len(errs))
	for i, err := range errs {
		withheld[i] = new(*err)
		withheld[i].Message = quotedValue.ReplaceAllString(err.Message, "$1 (value withheld)")
	}
	return withheld
}
