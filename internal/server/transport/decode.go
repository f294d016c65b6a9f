package transport

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/99designs/gqlgen/graphql"
)

// DecodeRequest reads the JSON form of a request. It does not decode straight into params, where a member "headers" would edit the real ones.
func DecodeRequest(text []byte, params *graphql.RawParams) error {
	var request struct {
		Query         string         `json:"query"`
		OperationName string         `json:"operationName"`
		Variables     map[string]any `json:"variables"`
		Extensions    map[string]any `json:"extensions"`
	}
	err := DecodeObject(text, &request)
	params.Query, params.OperationName = request.Query, request.OperationName
	params.Variables, params.Extensions = request.Variables, request.Extensions
	return err
}

// DecodeObject decodes one JSON object. Numbers stay text, so that none is rounded.
func DecodeObject(text []byte, target any) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	err := decoder.Decode(target)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		if wrong.Field == "" {
			return fmt.Errorf("want a JSON object, got %s", wrong.Value)
		}
		return fmt.Errorf("%q cannot be a JSON %s", wrong.Field, wrong.Value)
	}
	switch {
	case errors.Is(err, io.EOF):
		return errors.New("want a JSON object, got nothing")
	case err != nil:
		return fmt.Errorf("invalid JSON: %w", err)
	case len(bytes.TrimSpace(text[decoder.InputOffset():])) > 0:
		return errors.New("invalid JSON: text follows the object")
	}
	return nil
}
