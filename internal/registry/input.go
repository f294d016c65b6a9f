package registry

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/fleetgraph/fleetgraph/internal/code"
)

// The limits, which docs/registry.md states.
const (
	maxClusters      = 1000
	maxGroups        = 1000
	maxMembers       = 2000
	maxLabels        = 64
	maxName          = 100
	maxDescription   = 2000
	maxURL           = 2000
	maxSecretBytes   = 64 << 10
	maxPastedBytes   = 512 << 10
	maxDocumentBytes = 64 << 20
)

// ClusterInput sets the parts of a cluster that are not nil. An empty value clears its part.
type ClusterInput struct {
	Host, Environment, Provider, Description *string
	DefaultStorageClass, Namespace           *string
	Labels                                   map[string]string
	ProxyURL, TLSServerName                  *string
	InsecureSkipTLSVerify                    *bool
	Credentials                              *CredentialsInput
}

// CredentialsInput holds a kubeconfig, or else any of the other fields.
type CredentialsInput struct {
	Token, Username, Password    *string
	ClientCertificate, ClientKey *string
	CertificateAuthority         *string
	Kubeconfig, Context          *string
}

// GroupInput sets the parts of a resource group that are not nil.
type GroupInput struct {
	Environment, Infrastructure, Description *string
	// Clusters replaces the members. AddClusters and RemoveClusters then edit them.
	Clusters, AddClusters, RemoveClusters []string
}

var clusterName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._:@-]*$`)

// tidy takes off what comes along when text is pasted from a file.
func tidy(text string) string { return strings.TrimSpace(strings.TrimPrefix(text, byteOrderMark)) }

// set stores a value, tidied, if there is one.
func set(to, from *string) {
	if from != nil {
		*to = tidy(*from)
	}
}

func (f *Faults) checkLength(field, text string, limit int) {
	if utf8.RuneCountInString(text) > limit {
		f.add(field, code.LimitExceeded, "it may have at most %d characters", limit)
	}
}

func (f *Faults) checkLine(field, text string) {
	if f.checkLength(field, text, maxName); strings.ContainsFunc(text, unicode.IsControl) {
		f.bad(field, "it must be one line, without control characters")
	}
}

// checkWith applies one of Kubernetes' rules for names to a value that may be empty.
func (f *Faults) checkWith(field, text string, rule func(string) []string) {
	if problems := rule(text); text != "" && len(problems) > 0 {
		f.bad(field, "%s", problems[0])
	}
}

func (f *Faults) checkLabels(labels map[string]string) {
	if len(labels) > maxLabels {
		f.add("labels", code.LimitExceeded, "a cluster may have at most %d labels", maxLabels)
		return
	}
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		if problems := append(validation.IsQualifiedName(key), validation.IsValidLabelValue(labels[key])...); len(problems) > 0 {
			f.bad("labels", "label %.80q: %s", key, problems[0])
		}
	}
}

// describe applies and checks all that has no bearing on the connection.
func (c *Cluster) describe(in ClusterInput, f *Faults) {
	set(&c.Environment, in.Environment)
	set(&c.Provider, in.Provider)
	set(&c.Description, in.Description)
	set(&c.DefaultStorageClass, in.DefaultStorageClass)
	set(&c.Namespace, in.Namespace)
	if in.Labels != nil {
		c.Labels = maps.Clone(in.Labels)
	}
	f.checkLine("environment", c.Environment)
	f.checkLine("provider", c.Provider)
	f.checkLength("description", c.Description, maxDescription)
	f.checkWith("defaultStorageClass", c.DefaultStorageClass, validation.IsDNS1123Subdomain)
	f.checkWith("namespace", c.Namespace, validation.IsDNS1123Label)
	f.checkLabels(c.Labels)
}
