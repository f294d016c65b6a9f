package cache

import "strings"

// NewIdentity returns a value for [ClusterStatus.Identity]. It takes the UID of the cluster's kube-system
// namespace, which is empty if it cannot be read, and a hash of the cluster's certificate authority.
func NewIdentity(uid, authority string) string {
	if uid == "" {
		return "ca:" + authority
	}
	return "uid:" + uid + ",ca:" + authority
}

// SameIdentity reports whether two identities belong to one cluster. Not all credentials may read the UID, so it
// compares the UIDs if both have one, and otherwise the certificate authorities. An empty identity matches
// nothing.
func SameIdentity(a, b string) bool {
	uidA, authorityA, _ := strings.Cut(a, "ca:")
	uidB, authorityB, _ := strings.Cut(b, "ca:")
	if uidA != "" && uidB != "" {
		return uidA == uidB
	}
	return a != "" && b != "" && authorityA == authorityB
}

// HasUID reports whether an identity includes the cluster's UID.
func HasUID(identity string) bool { return strings.HasPrefix(identity, "uid:") }
