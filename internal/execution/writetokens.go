package execution

import (
	"context"
	"fmt"
	"strings"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/fleetgraph/fleetgraph/internal/access"
	"github.com/fleetgraph/fleetgraph/internal/code"
	"github.com/fleetgraph/fleetgraph/internal/gqlerr"
	"github.com/fleetgraph/fleetgraph/internal/view"
	"github.com/fleetgraph/fleetgraph/internal/writetoken"
)

const (
	afterHeader = "Fleetgraph-After"
	// maxAwaited bounds the tokens of one operation, and the writes that they name.
	maxAwaited = 10_000
)

// awaitWrites waits until this replica shows the writes whose tokens an operation carries.
func (s *Schema) awaitWrites(ctx context.Context, op *graphql.OperationContext, caller *access.Caller) gqlerror.List {
	after, errs := tokensOf(op)
	if errs != nil || after.Registry == 0 && after.Writes == nil {
		return errs
	}
	ctx, cancel := context.WithTimeout(ctx, writetoken.Timeout)
	defer cancel()
	behind := func(what string) gqlerror.List {
		return gqlerr.List(code.Unavailable, "after %s this replica does not show the write to %s, so the operation was not run; "+
			"try again, or without the write token", writetoken.Timeout, what)
	}
	if after.Registry > 0 && (s.opts.AwaitRegistry == nil || !s.opts.AwaitRegistry(ctx, after.Registry)) {
		return behind("the registry")
	}
	waiter := writetoken.Waiter{Store: s.opts.Store, Want: s.opts.Want}
	if _, pending := waiter.Wait(ctx, view.Options{Rights: caller.Rights(ctx), Context: ctx}, after.Writes); len(pending) > 0 {
		return behind(fmt.Sprintf("cluster %.100q", pending[0].Cluster))
	}
	return nil
}

// tokensOf returns all of an operation's tokens as one.
func tokensOf(op *graphql.OperationContext) (all writetoken.Token, _ gqlerror.List) {
	texts, ok := tokenTexts(op)
	if !ok {
		return all, gqlerr.List(code.BadUserInput, "extensions.after must be a write token, or a list of them")
	}
	for i, text := range texts {
		token, err := writetoken.Parse(text)
		if err != nil {
			return all, gqlerr.List(code.BadUserInput, "%v", err)
		}
		all.Registry, all.Writes = max(all.Registry, token.Registry), append(all.Writes, token.Writes...)
		if i >= maxAwaited || len(all.Writes) > maxAwaited {
			return all, gqlerr.List(code.LimitExceeded, "an operation may wait for at most %d writes", maxAwaited)
		}
	}
	return all, nil
}

// tokenTexts leaves out nulls, which are the tokens of mutations that wrote nothing.
func tokenTexts(op *graphql.OperationContext) (texts []string, ok bool) {
	add := func(text string) {
		if trimmed := strings.TrimSpace(text); trimmed != "" {
			texts = append(texts, trimmed)
		}
	}
	for _, line := range op.Headers.Values(afterHeader) {
		for text := range strings.SplitSeq(line, ",") {
			add(text)
		}
	}
	values, isList := op.Extensions["after"].([]any)
	if !isList {
		values = []any{op.Extensions["after"]}
	}
	for _, value := range values {
		text, isText := value.(string)
		if !isText && value != nil {
			return nil, false
		}
		add(text)
	}
	return texts, true
}
