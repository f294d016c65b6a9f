package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/pflag"
	"golang.org/x/term"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/fleetgraph/fleetgraph/internal/client"
)

// standardInput stands for it in place of a file.
const standardInput = "-"

// querySource holds the flags that say what to run.
type querySource struct {
	input               client.Input
	file, variablesFile string
}

func (s *querySource) addFlags(flags *pflag.FlagSet) {
	flags.StringVarP(&s.file, "file", "f", "", "`FILE` with the document, or - for standard input")
	flags.StringVar(&s.input.OperationName, "operation", "", "`NAME` of the operation to run, if the document has several")
	flags.StringArrayVar(&s.input.Assignments, "var", nil, "one variable as `NAME=VALUE`: text as it is, and anything else as JSON; repeatable")
	flags.StringVar(&s.input.Variables, "variables", "", "the variables as a `JSON` object")
	flags.StringVar(&s.variablesFile, "variables-file", "", "`FILE` with that object, or - for standard input")
	flags.BoolVarP(&s.input.Watch, "watch", "w", false, "keep a query live or follow a subscription, and print each answer as one line")
	flags.BoolVar(&s.input.Exact, "exact", false, "send the document unchanged, for an allow-list; only gaps that it selects are noticed")
}

func (s *querySource) read(args []string, stdin io.Reader) (in client.Input, err error) {
	in = s.input
	path, err := s.documentFile(args, stdin)
	switch {
	case err != nil:
		return in, err
	case s.variablesFile != "" && in.Variables != "":
		return in, errors.New("give --variables or --variables-file, not both")
	case s.variablesFile == standardInput && path == standardInput:
		return in, errors.New("the document and the variables cannot both come from standard input")
	case path == "":
		in.Document = args[0]
	default:
		in.Document, err = readText(path, stdin)
	}
	if err == nil && s.variablesFile != "" {
		if in.Variables, err = readText(s.variablesFile, stdin); err == nil && in.Variables == "" {
			err = fmt.Errorf("--variables-file %s is empty", s.variablesFile)
		}
	}
	return in, err
}

// documentFile returns where the document is, or nothing if it is the argument.
func (s *querySource) documentFile(args []string, stdin io.Reader) (string, error) {
	switch {
	case len(args) > 0 && s.file != "":
		return "", errors.New("give a document or --file, not both")
	case s.file != "":
		return s.file, nil
	case len(args) == 0:
		if file, ok := stdin.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
			return "", errors.New("give a document, --file, or standard input; see fleetgraph query --help")
		}
		return standardInput, nil
	case args[0] == standardInput:
		return standardInput, nil
	case !strings.Contains(args[0], "{"):
		return "", fmt.Errorf("%q is no GraphQL document; to read a file, use --file", args[0])
	}
	return "", nil
}

// readText returns a file's text: UTF-8, or what its byte-order mark says. A nil stdin makes "-" a plain name.
func readText(path string, stdin io.Reader) (string, error) {
	content, name, err := readInput(path, stdin)
	if err != nil {
		return "", err
	}
	if content, _, err = transform.Bytes(unicode.BOMOverride(encoding.UTF8Validator), content); err != nil {
		return "", fmt.Errorf("%s: %w; save it as UTF-8", name, err)
	}
	return string(content), nil
}

// readInput reads a file, or standard input if that is given and the path names it. The name is for messages.
func readInput(path string, stdin io.Reader) (content []byte, name string, err error) {
	if path == standardInput && stdin != nil {
		content, err = io.ReadAll(stdin)
		return content, "standard input", err
	}
	content, err = os.ReadFile(path)
	return content, path, err
}
