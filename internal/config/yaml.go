package config

import (
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// document is the top level of kedge.yaml.
type document struct {
	Version      int        `yaml:"version"`
	Name         string     `yaml:"name"`
	Instructions string     `yaml:"instructions"`
	Serve        *yaml.Node `yaml:"serve"`
	Sources      *yaml.Node `yaml:"sources"`
}

func (f *File) readYAML(text []byte) error {
	root, err := parseYAML(text)
	if err != nil {
		return err
	}
	// The version comes first, since another one would explain any unknown key.
	var head struct{ Version int }
	if root.Decode(&head) == nil && head.Version > Version {
		return errorAt(root.Line, "this is version %d of the format, and this kedge reads version %d; upgrade kedge", head.Version, Version)
	}
	d := decoder{dir: filepath.Dir(f.Path)}
	var doc document
	if err := d.decode(root, "the file", &doc); err != nil {
		return err
	}
	if doc.Version != Version {
		return errorAt(root.Line, "start the file with `version: %d`", Version)
	}
	f.Name, f.Instructions = doc.Name, doc.Instructions
	if f.Settings, err = d.settings(doc.Serve); err != nil {
		return err
	}
	f.Sources, err = d.sources(doc.Sources)
	return err
}

func (d decoder) settings(n *yaml.Node) ([]Setting, error) {
	entries, err := mapping(n, "serve")
	settings := make([]Setting, len(entries))
	for i, e := range entries {
		settings[i] = Setting{Flag: e.key.Value, Line: e.key.Line}
		if err := d.decode(e.value, e.key.Value, &settings[i].Values); err != nil {
			return nil, err
		}
	}
	return settings, err
}

func (d decoder) sources(n *yaml.Node) ([]Source, error) {
	entries, err := mapping(n, "sources")
	var sources []Source
	for _, e := range entries {
		s := Source{Name: e.key.Value}
		s.Prefix = defaultPrefix(s.Name, len(entries))
		if d.disabled(e.value) { // and so may lack its variables
			continue
		}
		if err := d.decode(e.value, "source "+s.Name, &s); err != nil {
			return nil, err
		}
		if err := checkKind(e, s.Backend); err != nil {
			return nil, err
		}
		if err := s.settle(d.dir); err != nil {
			return nil, &lineError{e.key.Line, err}
		}
		sources = append(sources, s)
	}
	return sources, err
}

// disabled leaves mistakes to be found when the source is decoded.
func (d decoder) disabled(source *yaml.Node) (disabled bool) {
	keys, _ := mapping(source, "")
	i := slices.IndexFunc(keys, func(e entry) bool { return e.key.Value == "disabled" })
	return i >= 0 && d.decode(keys[i].value, "", &disabled) == nil && disabled
}

// checkKind holds a source to the "for" tags of [Backend].
func checkKind(source entry, b Backend) error {
	given := b.Kinds()
	if len(given) != 1 {
		return errorAt(source.key.Line, "source %s needs exactly one of %s", source.key.Value, strings.Join(kinds(), ", "))
	}
	keys, err := mapping(source.value, "")
	for _, e := range keys {
		tag := backendField(e.key.Value).Tag.Get("for")
		if with := strings.Split(tag, ","); tag != "" && !slices.Contains(with, given[0]) {
			return errorAt(e.key.Line, "%s goes with %s, and source %s has %s", e.key.Value, strings.Join(with, " or "), source.key.Value, given[0])
		}
	}
	return err
}
