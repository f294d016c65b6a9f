// Package safeerr describes errors without quoting credentials.
//
// Libraries quote their input in errors: a kubeconfig, a plugin's output, a URL with a password.
// So this package keeps only text that is known to be safe: formats written here in the gateway,
// error types that hold no input, and a list of fixed phrases. Of any other error it reports only the type.
package safeerr

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"syscall"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
)

// maxPath is the longest file name to quote. A longer one is probably a key or token pasted in place of its file's name.
const maxPath = 200

// commonPhrases are the causes that net/http and client-go report without a type. No phrase matches free text.
var commonPhrases = Phrases(
	`context (canceled|deadline exceeded)`, `would exceed context deadline`, `(unexpected )?\bEOF\b`, `i/o timeout`, `TLS handshake timeout`,
	`connection (refused|reset by peer)`, `no such host`, `use of closed network connection`, `server closed idle connection`,
	`http2: (client connection (lost|force closed)|server sent GOAWAY)`, `stream error`, `malformed HTTP (response|status code)`,
	`server gave HTTP response to HTTPS client`, `stopped after \d+ redirects`, `unsupported protocol scheme`, `invalid header field value`,
	// These are a proxy's responses to CONNECT.
	`^(Bad Request|Unauthorized|Forbidden|Not Found|Method Not Allowed|Proxy Authentication Required|Request Time-?out|Too Many Requests)$`,
	`^(Moved Permanently|Found|Temporary Redirect|Internal Server Error|Not Implemented|Bad Gateway|Service Unavailable|Gateway Time-?out)$`,
	`no such file or directory`, `permission denied`, `is a directory`, `(failed to read token|read empty token from) file`,
	`unable to load root certificates`, `unable to parse bytes as PEM block`, `failed to parse (certificate|private key)`,
	`failed to find any PEM data in (certificate|key) input`, `private key (type )?does not match public key`, `x509: malformed \w+`,
	`did find a private key; PEM inputs may have been switched`, `found a certificate rather than a key`, `failed to find (PEM|"CERTIFICATE" PEM) block`,
	`certificate has expired or is not yet valid`, `no route to host`, `network is unreachable`,
	`certificate signed by unknown authority`, `root certificates file with the insecure flag is not allowed`, `host must be a URL or a host:port pair`,
	`exec plugin: invalid apiVersion( "client\.authentication\.k8s\.io/v\d(alpha\d|beta\d)?")?`, `no Auth Provider found`, `Must provide (idp-issuer-url|client-id)`,
	`The (gcp|azure) auth plugin has been removed`, `Please use the ("gke-gcloud-auth-plugin"|https://github\.com/Azure/kubelogin) kubectl/client-go credential plugin instead`,
	`Object 'Kind' is missing`, `couldn't get version/kind`, `invalid character( '<' looking for beginning of value)?`, `unexpected end of JSON input`,
	`cannot unmarshal`, `serializer for (text|application)/[a-z.+-]{1,40} doesn't exist`, `provided data does not appear to be a protobuf message`,
	`proto: (illegal|wrong) wireType`, `a (protobuf )?field is (a number|longer than (its message|\d+ MiB))`,
)

// Phrases compiles regular expressions for [Keep].
func Phrases(patterns ...string) *regexp.Regexp {
	return regexp.MustCompile(strings.Join(patterns, "|"))
}

// safeError is an error whose text may be shown.
type safeError struct {
	text  string
	cause error
}

func (e *safeError) Error() string { return e.text }
func (e *safeError) Unwrap() error { return e.cause }

// Errorf is like [fmt.Errorf], but formats an error argument as its [Text].
// The caller vouches for the format and for all other arguments.
func Errorf(format string, args ...any) error {
	for i, arg := range args {
		if err, ok := arg.(error); ok {
			args[i] = &safeError{Text(err), err}
		}
	}
	err := fmt.Errorf(format, args...)
	return &safeError{err.Error(), errors.Unwrap(err)}
}

// Keep wraps err in an error with the same text as [Text], plus what matches phrases.
func Keep(err error, phrases *regexp.Regexp) error {
	return &safeError{describe(err, Phrases(phrases.String(), commonPhrases.String())), err}
}

// Text returns the parts of an error's message that are known to be safe, or "" for nil.
func Text(err error) string {
	if err == nil {
		return ""
	}
	return describe(err, commonPhrases)
}

func describe(err error, phrases *regexp.Regexp) string {
	var parts []string
	switch e := err.(type) { //nolint:errorlint // Each layer of the chain is judged separately.
	case *safeError, *net.OpError, *net.DNSError, syscall.Errno, *tls.CertificateVerificationError, tls.RecordHeaderError:
		return err.Error()
	case *apierrors.StatusError:
		// The server wrote this. The connection's transport has masked any credentials that it echoes.
		return err.Error()
	case *fs.PathError:
		if len(e.Path) > maxPath || strings.Contains(e.Path, "\n") {
			return fmt.Sprintf("%s (a file name of %d bytes): %s", e.Op, len(e.Path), describe(e.Err, phrases))
		}
		parts = []string{e.Op + " " + e.Path}
	case *url.Error:
		if e.Op != "parse" && !strings.Contains(e.URL, "@") {
			parts = []string{fmt.Sprintf("%s %q", e.Op, e.URL)}
		}
	case utilerrors.Aggregate:
		for _, inner := range e.Errors() {
			parts = append(parts, describe(inner, phrases))
		}
		return strings.Join(parts, "; ")
	default:
		own := err.Error()
		if inner := errors.Unwrap(err); inner != nil {
			own = strings.TrimSuffix(own, inner.Error())
		}
		parts = slices.Compact(phrases.FindAllString(own, -1))
	}
	if inner := errors.Unwrap(err); inner != nil {
		parts = append(parts, describe(inner, phrases))
	}
	return cmp.Or(strings.Join(parts, ": "), fmt.Sprintf("unrecognized error of type %T (its text is withheld, as it may hold credentials)", err))
}
