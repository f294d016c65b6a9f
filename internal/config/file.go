package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/api/validate/content"

	"github.com/fleetgraph/fleetgraph/internal/textfile"
)

// applyFile reads the config file. Values are taken as they are written, so
// that the label `version: 1.10` does not pass through a number.
func (c *Config) applyFile(flags *pflag.FlagSet) error {
	root, err := readYAML(c.File)
	if err != nil {
		return err
	}
	return eachKey(root, func(key string, value *yaml.Node) error {
		if key == "clusters" {
			c.Labels = map[string]map[string]string{}
			return eachKey(value, c.readCluster)
		}
		flag := flags.Lookup(key)
		if !isKey(flag) {
			return fmt.Errorf("unknown key; the keys are %s", strings.Join(fileKeys(flags), ", "))
		}
		values, err := readValues(value, IsList(flag))
		if err != nil {
			return err
		}
		if placeholder, _ := pflag.UnquoteUsage(flag); placeholder == "FILE" || placeholder == "PATH" {
			for i := range values {
				if values[i], err = c.locate(values[i]); err != nil {
					return err
				}
			}
		}
		return setUnlessSet(flag, values)
	})
}

func isKey(flag *pflag.Flag) bool {
	return isSetting(flag) && flag.Name != FlagConfig
}

func fileKeys(flags *pflag.FlagSet) []string {
	var keys []string
	flags.VisitAll(func(flag *pflag.Flag) {
		if isKey(flag) {
			keys = append(keys, flag.Name)
		}
	})
	return append(keys, "clusters")
}

func (c *Config) readCluster(name string, cluster *yaml.Node) error {
	labels := map[string]string{}
	c.Labels[name] = labels
	return eachKey(cluster, func(key string, value *yaml.Node) error {
		if key == "user-prefix" || key == "group-prefix" {
			values, err := readValues(value, false)
			c.setPrefix(name, key, strings.Join(values, ""))
			return err
		}
		if key != "labels" {
			return errors.New("unknown key; the keys are labels, user-prefix, group-prefix")
		}
		return eachKey(value, func(label string, value *yaml.Node) error {
			values, err := readValues(value, false)
			if err != nil {
				return err
			}
			labels[label] = strings.Join(values, "")
			if faults := append(content.IsLabelKey(label), content.IsLabelValue(labels[label])...); len(faults) > 0 {
				return fmt.Errorf("invalid label: %s", strings.Join(faults, "; "))
			}
			return nil
		})
	})
}

// locate resolves a path that the file names.
func (c *Config) locate(path string) (string, error) {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		home, err := os.UserHomeDir()
		return filepath.Join(home, rest), err
	}
	if path == "" || filepath.IsAbs(path) {
		return path, nil
	}
	return filepath.Join(filepath.Dir(c.File), path), nil
}

// readYAML returns the one document of a file, which may be empty.
func readYAML(path string) (*yaml.Node, error) {
	text, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	decoder := yaml.NewDecoder(strings.NewReader(withYAMLEscapes(string(text))))
	var root yaml.Node
	if err := decoder.Decode(&root); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	var next any
	if err := decoder.Decode(&next); next != nil || err != nil && !errors.Is(err, io.EOF) {
		return nil, errors.New("want one YAML document, got more")
	}
	if root.Kind == yaml.DocumentNode {
		return root.Content[0], nil
	}
	return &root, nil
}

var jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// withYAMLEscapes rewrites the strings of a JSON text, since the YAML reader knows neither \/ nor surrogate pairs.
func withYAMLEscapes(text string) string {
	if !json.Valid([]byte(text)) {
		return text
	}
	return jsonString.ReplaceAllStringFunc(text, func(quoted string) string {
		var value string
		_ = json.Unmarshal([]byte(quoted), &value) // The text is valid.
		return strconv.Quote(value)                // YAML has Go's escapes.
	})
}

// eachKey visits a mapping in the order of its keys, and names the key in an error.
func eachKey(mapping *yaml.Node, visit func(key string, value *yaml.Node) error) error {
	var entries map[string]yaml.Node
	if err := mapping.Decode(&entries); err != nil {
		if mapping.ShortTag() != "!!map" {
			return fmt.Errorf("line %d: want keys with values", mapping.Line)
		}
		return err
	}
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		value := entries[key]
		if err := visit(key, &value); err != nil {
			return fmt.Errorf("%s: %w", key, err)
		}
	}
	return nil
}

// readValues returns nothing for a null, and a lone value as a list of one.
func readValues(node *yaml.Node, list bool) ([]string, error) {
	if node.ShortTag() == "!!null" {
		return nil, nil
	}
	values := make([]string, 1)
	switch {
	case node.Decode(&values[0]) == nil:
		return values, nil
	case !list:
		return nil, fmt.Errorf("line %d: want a single value", node.Line)
	case node.Decode(&values) != nil:
		return nil, fmt.Errorf("line %d: want a value or a list of values", node.Line)
	}
	return values, nil
}
