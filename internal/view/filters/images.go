package filters

import (
	"slices"
	"strings"
	"sync"

	"github.com/distribution/reference"

	"github.com/fleetgraph/fleetgraph/internal/view"
)

const (
	// maxImageWildcards is the most entries with a * in one filter.
	maxImageWildcards = 100
	// maxCachedImages bounds the cache of an imageMatcher, which lives as long as its stream.
	maxCachedImages = 10_000

	dockerHub       = "docker.io"
	legacyDockerHub = "index.docker.io"
)

// imageMatcher matches images by any of the names that a container runtime takes to mean the same.
type imageMatcher struct {
	exact map[string]bool
	// baseNames are the last components of the exact entries' repositories, which all spellings share.
	baseNames map[string]bool
	// wildcards holds each entry with a *, split there.
	wildcards [][]string

	mu     sync.Mutex
	cached map[string]bool
}

func newImageMatcher(entries []string) (*imageMatcher, error) {
	m := &imageMatcher{exact: map[string]bool{}, baseNames: map[string]bool{}, cached: map[string]bool{}}
	for _, entry := range entries {
		// Other invalid names are accepted, since a pod's image may be invalid too.
		if entry == "" || strings.HasSuffix(entry, "/") || strings.ContainsAny(entry, `?^|\`) || hasCharacterClass(entry) || hasDotStar(entry) {
			return nil, view.BadInput("images: %.100q is not an image name; write nginx, nginx:1.27 or reg.example/team/*, where * is the only wildcard", entry)
		}
		entry = lowerRegistry(entry)
		if strings.Contains(entry, "*") {
			m.wildcards = append(m.wildcards, strings.Split(entry, "*"))
		} else {
			// A runtime ignores the tag beside a digest.
			repository, _, digest := splitImage(entry)
			if digest != "" {
				entry = repository + digest
			}
			m.exact[entry], m.baseNames[baseName(entry)] = true, true
		}
	}
	if len(m.wildcards) > maxImageWildcards {
		return nil, view.OverLimit("images: %d entries have a wildcard, and the limit is %d", len(m.wildcards), maxImageWildcards)
	}
	return m, nil
}

// hasCharacterClass looks for a bracket, other than that which opens a registry's IPv6 address.
func hasCharacterClass(entry string) bool { return strings.LastIndexByte(entry, '[') > 0 }

// hasDotStar looks for a regular expression's .* where no name has a dot, so that it would match nothing.
func hasDotStar(entry string) bool {
	return strings.Contains("/"+entry, "/.*") || strings.Contains(entry, ":.*")
}

func (m *imageMatcher) matches(v *view.View, image string) bool {
	if m.wildcards == nil && !m.baseNames[baseName(image)] {
		return false
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	matches, known := m.cached[image]
	if known {
		return matches
	}
	v.Spend(view.CostSeek + len(m.wildcards))
	matches = slices.ContainsFunc(spellings(image), func(name string) bool {
		return m.exact[name] || slices.ContainsFunc(m.wildcards, func(parts []string) bool { return matchesWildcard(parts, name) })
	})
	if len(m.cached) == maxCachedImages {
		clear(m.cached)
	}
	m.cached[image] = matches
	return matches
}

// spellings returns every way to write an image's repository, alone and with its tag, its digest or both.
func spellings(image string) (names []string) {
	repository, tag, digest := splitImage(lowerRegistry(image))
	if tag == "" && digest == "" {
		tag = ":latest"
	}
	repositories := []string{repository}
	named, err := reference.ParseNormalizedNamed(repository)
	if err == nil && reference.Domain(named) == dockerHub {
		repositories = nil
		for _, path := range slices.Compact([]string{reference.Path(named), reference.FamiliarName(named)}) {
			repositories = append(repositories, path, dockerHub+"/"+path, legacyDockerHub+"/"+path)
		}
	}
	for _, name := range repositories {
		names = append(names, name, name+tag, name+digest, name+tag+digest)
	}
	return slices.Compact(names)
}

// splitImage returns the parts of a name that need not be valid. The tag and digest keep their separators.
func splitImage(image string) (repository, tag, digest string) {
	if at := strings.IndexByte(image, '@'); at >= 0 {
		image, digest = image[:at], image[at:]
	}
	// A colon before the last slash belongs to the registry's port.
	if colon := strings.LastIndexByte(image, ':'); colon > strings.LastIndexByte(image, '/') {
		return image[:colon], image[colon:], digest
	}
	return image, "", digest
}

func baseName(image string) string {
	repository, _, _ := splitImage(image)
	return repository[strings.LastIndexByte(repository, '/')+1:]
}

// lowerRegistry puts a host name in lower case. The path of a valid name already is.
func lowerRegistry(image string) string {
	host, rest, found := strings.Cut(image, "/")
	if !found {
		return image
	}
	return strings.ToLower(host) + "/" + rest
}

// matchesWildcard reports whether name is the parts in order, with anything between them.
func matchesWildcard(parts []string, name string) bool {
	rest, ok := strings.CutPrefix(name, parts[0])
	for _, part := range parts[1 : len(parts)-1] {
		if !ok {
			return false
		}
		_, rest, ok = strings.Cut(rest, part)
	}
	return ok && strings.HasSuffix(rest, parts[len(parts)-1])
}
