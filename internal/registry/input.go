package registry

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/fleetgraph/fleetgraph/internal/code"
	"github.com/fleetgraph/fleetgraph/internal/secret"
	"github.com/fleetgraph/fleetgraph/internal/textfile"
)

// The limits, which docs/registry.md states.
const (
	maxClusters      = 1000
	maxGroups        = 1000
	maxMembers       = 2000
	maxLabels        = 64
	maxName          = 100
	maxDescription   = 2000
	maxDocumentBytes = 64 << 20
)

// Request is the context of a change: who asks for it, and what the gateway's other sources of clusters hold.
type Request struct {
	// User is written to the log.
	User string
	// Reserved holds the names that cannot be registered, and Unregistered the clusters that other sources provide.
	Reserved, Unregistered sets.Set[string]
}

// ClusterInput sets the parts of a cluster that are not nil. An empty value clears its part.
type ClusterInput struct {
	Host, Environment, Provider, Description *string
	DefaultStorageClass, Namespace           *string
	Labels                                   map[string]string
	ProxyURL                                 *secret.Value
	TLSServerName                            *string
	InsecureSkipTLSVerify                    *bool
	Credentials                              *CredentialsInput
}

// CredentialsInput holds a kubeconfig, or else any of the other fields.
type CredentialsInput struct {
	Token, Password, ClientKey, Kubeconfig secret.Value
	Username, ClientCertificate, Context   string
	// CertificateAuthority is kept if it is nil, and cleared if it is empty.
	CertificateAuthority *string
}

// GroupInput sets the parts of a resource group that are not nil.
type GroupInput struct {
	Environment, Infrastructure, Description *string
	// Clusters replaces the members. AddClusters and RemoveClusters then edit them.
	Clusters, AddClusters, RemoveClusters []string
}

var clusterName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._:@-]*$`)

// set stores a value if there is one, without the white space that comes along when text is pasted.
func set(to, from *string) {
	if from != nil {
		*to = textfile.Trim(*from)
	}
}

func userError(field, errorCode, format string, args ...any) code.UserErrors {
	return code.UserErrors{code.NewUserError(field, errorCode, format, args...)}
}

func checkLength(errs *code.UserErrors, field, text string, limit int) {
	if utf8.RuneCountInString(text) > limit {
		errs.Add(field, code.LimitExceeded, "it may have at most %d characters", limit)
	}
}

func checkLine(errs *code.UserErrors, field, text string) {
	checkLength(errs, field, text, maxName)
	if strings.ContainsFunc(text, unicode.IsControl) {
		errs.Add(field, code.BadUserInput, "it must be one line, without control characters")
	}
}

// checkWith applies one of Kubernetes' rules for names to a value that may be empty.
func checkWith(errs *code.UserErrors, field, text string, rule func(string) []string) {
	if problems := rule(text); text != "" && len(problems) > 0 {
		errs.Add(field, code.BadUserInput, "%s", problems[0])
	}
}

func checkLabels(errs *code.UserErrors, labels map[string]string) {
	if len(labels) > maxLabels {
		errs.Add("labels", code.LimitExceeded, "a cluster may have at most %d labels", maxLabels)
		return
	}
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		if problems := append(validation.IsQualifiedName(key), validation.IsValidLabelValue(labels[key])...); len(problems) > 0 {
			errs.Add("labels", code.BadUserInput, "label %.80q: %s", key, problems[0])
		}
	}
}

// applyMetadata applies and validates the fields that do not affect the connection.
func (c *Cluster) applyMetadata(in ClusterInput, errs *code.UserErrors) {
	set(&c.Environment, in.Environment)
	set(&c.Provider, in.Provider)
	set(&c.Description, in.Description)
	set(&c.DefaultStorageClass, in.DefaultStorageClass)
	set(&c.Namespace, in.Namespace)
	if in.Labels != nil {
		c.Labels = maps.Clone(in.Labels)
	}
	checkLine(errs, "environment", c.Environment)
	checkLine(errs, "provider", c.Provider)
	checkLength(errs, "description", c.Description, maxDescription)
	checkWith(errs, "defaultStorageClass", c.DefaultStorageClass, validation.IsDNS1123Subdomain)
	checkWith(errs, "namespace", c.Namespace, validation.IsDNS1123Label)
	checkLabels(errs, c.Labels)
}
