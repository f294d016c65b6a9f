package safeerr

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/url"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
)

func TestTextKeepsCausesAndDropsInput(t *testing.T) {
	refused := &net.OpError{Op: "dial", Net: "tcp", Err: syscall.ECONNREFUSED}
	unknown := errors.New("token MARKER is odd")
	for want, err := range map[string]error{
		"": nil,
		"unrecognized error of type *errors.errorString (its text is withheld, as it may hold credentials)": unknown,

		`Get "https://a.test/version": dial tcp: connection refused`: &url.Error{Op: "Get", URL: "https://a.test/version", Err: refused},
		"dial tcp: connection refused":                               &url.Error{Op: "Get", URL: "https://MARKER@a.test", Err: refused},
		"context deadline exceeded":                                  fmt.Errorf("reading MARKER: %w", context.DeadlineExceeded),
		"invalid header field value":                                 errors.New(`net/http: invalid header field value "MARKER"`),
		"serializer for text/html doesn't exist":                     errors.New("serializer for text/html doesn't exist"),
		"open /a/key: permission denied":                             &fs.PathError{Op: "open", Path: "/a/key", Err: syscall.EACCES},
		"open (a file name of 600 bytes): file name too long":        &fs.PathError{Op: "open", Path: strings.Repeat("MARKER", 100), Err: syscall.ENAMETOOLONG},
		"no way; stream error":                                       utilerrors.NewAggregate([]error{apierrors.NewBadRequest("no way"), errors.New("stream error: MARKER")}),
		"probe 7: is odd":                                            fmt.Errorf("MARKER: %w", Errorf("probe %d: %w", 7, Keep(unknown, Phrases("is odd")))),
	} {
		assert.Equal(t, want, Text(err))
	}
}

func TestErrorfIsSafeToPrintAndKeepsTheChain(t *testing.T) {
	cause := errors.New("MARKER")
	err := Errorf("probe: %w", cause)
	assert.ErrorIs(t, err, cause)
	assert.NotContains(t, fmt.Sprintf("%v %+v %#v", err, err, err), "MARKER")
}
