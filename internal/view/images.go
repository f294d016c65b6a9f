package view

import (
	"slices"
	"strings"
	"sync"

	"github.com/distribution/reference"

	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

const (
	// maxImageWildcards is the most entries with a * in one filter.
	maxImageWildcards = 100
	// maxImageVerdicts bounds what an imageFilter remembers, as a stream keeps one for long.
	maxImageVerdicts = 10_000

	dockerHub       = "docker.io"
	legacyDockerHub = "index.docker.io"
)

// imageFilter matches images by any of the names that a container runtime takes to mean the same.
type imageFilter struct {
	exact map[string]bool
	// baseNames are the last components of the exact entries' repositories, which all spellings share.
	baseNames map[string]bool
	// wildcards holds each entry with a *, split there.
	wildcards [][]string

	mu       sync.Mutex
	verdicts map[string]bool
}

func (m *matcher) addImages(entries []string) error {
	if entries == nil {
		return nil
	}
	f, err := newImageFilter(entries)
	if err != nil {
		return err
	}
	m.check(func(o Object) bool {
		for image := range o.Suffixes(kinds.ImagePrefix) {
			if f.matches(o.View(), image) {
				return true
			}
		}
		return false
	})
	return nil
}

func newImageFilter(entries []string) (*imageFilter, error) {
	f := &imageFilter{exact: map[string]bool{}, baseNames: map[string]bool{}, verdicts: map[string]bool{}}
	for _, entry := range entries {
		// Other entries that are no valid names stay, since a pod's image may not be one either.
		if entry == "" || strings.HasSuffix(entry, "/") || strings.ContainsAny(entry, `?^|\`) || hasCharacterClass(entry) || hasDotStar(entry) {
			return nil, BadInput("images: %.100q is no image; write nginx, nginx:1.27 or reg.example/team/*, where * is the only wildcard", entry)
		}
		entry = lowerRegistry(entry)
		if strings.Contains(entry, "*") {
			f.wildcards = append(f.wildcards, strings.Split(entry, "*"))
		} else {
			// A runtime ignores the tag beside a digest.
			repository, _, digest := splitImage(entry)
			if digest != "" {
				entry = repository + digest
			}
			f.exact[entry], f.baseNames[baseName(entry)] = true, true
		}
	}
	if len(f.wildcards) > maxImageWildcards {
		return nil, OverLimit("images: %d entries have a wildcard, and the limit is %d", len(f.wildcards), maxImageWildcards)
	}
	return f, nil
}

// hasCharacterClass looks for a bracket, other than that which opens a registry's IPv6 address.
func hasCharacterClass(entry string) bool { return strings.LastIndexByte(entry, '[') > 0 }

// hasDotStar looks for a regular expression's .* where no name has a dot, so that it would match nothing.
func hasDotStar(entry string) bool {
	return strings.Contains("/"+entry, "/.*") || strings.Contains(entry, ":.*")
}

func (f *imageFilter) matches(v *View, image string) bool {
	if f.wildcards == nil && !f.baseNames[baseName(image)] {
		return false
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	verdict, known := f.verdicts[image]
	if known {
		return verdict
	}
	v.spend(costList + len(f.wildcards))
	verdict = slices.ContainsFunc(spellings(image), func(name string) bool {
		return f.exact[name] || slices.ContainsFunc(f.wildcards, func(parts []string) bool { return matchesWildcard(parts, name) })
	})
	if len(f.verdicts) == maxImageVerdicts {
		clear(f.verdicts)
	}
	f.verdicts[image] = verdict
	return verdict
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
