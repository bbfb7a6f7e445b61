package main

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"go.yaml.in/yaml/v4"

	"github.com/kedge-mcp/kedge/client"
	"github.com/kedge-mcp/kedge/mcp"
)

// The library knows nothing of the skills extension. This file is a small host
// for it, which shows that an extension can be built on the public API.
const skillsExtension = "io.modelcontextprotocol/skills"

type skill struct {
	URI         string      `json:"uri"`
	Frontmatter mcp.Object  `json:"frontmatter"`
	Files       []skillFile `json:"resources"`
}

type skillFile struct {
	URI    string `json:"uri"`
	Digest string `json:"digest"`
	Size   int    `json:"size"`
}

func listSkills(ctx context.Context, c *client.Client) ([]skill, error) {
	if c.Discovery().Capabilities.Extensions.Get(skillsExtension) == nil {
		return nil, errors.New("the server has no skills")
	}
	result, err := c.Request(ctx, "skills/list", nil)
	if err != nil {
		return nil, err
	}
	var list struct {
		Skills []skill `json:"skills"`
	}
	err = result.Decode(&list)
	return list.Skills, err
}

// showSkills names the skills, and fetches none of their files.
func showSkills(ctx context.Context, c *client.Client) error {
	skills, err := listSkills(ctx, c)
	for _, s := range skills {
		fmt.Printf("%q\n", s.Frontmatter.Text("name"))
	}
	return err
}

func loadSkills(ctx context.Context, c *client.Client) error {
	skills, err := listSkills(ctx, c)
	for _, s := range skills {
		err = errors.Join(err, s.load(ctx, c))
	}
	return err
}

// load reads a skill's main file and then, if that is what was listed, the rest.
func (s *skill) load(ctx context.Context, c *client.Client) error {
	main := slices.IndexFunc(s.Files, func(f skillFile) bool { return f.URI == s.URI })
	if main < 0 {
		return fmt.Errorf("skill %q does not list its own file", s.URI)
	}
	text, err := s.Files[main].read(ctx, c)
	if err == nil {
		err = s.checkFrontmatter(text)
	}
	for i := 0; i < len(s.Files) && err == nil; i++ {
		if i != main {
			_, err = s.Files[i].read(ctx, c)
		}
	}
	return err
}

func (f skillFile) read(ctx context.Context, c *client.Client) ([]byte, error) {
	result, err := c.ReadResource(ctx, f.URI)
	if err != nil {
		return nil, err
	}
	var data []byte
	for _, contents := range result.Contents {
		data = append(append(data, contents.Text...), contents.Blob...)
	}
	if len(data) != f.Size || fmt.Sprintf("sha256:%x", sha256.Sum256(data)) != f.Digest {
		return nil, fmt.Errorf("%q does not have the size and digest that were listed", f.URI)
	}
	return data, nil
}

func (s *skill) checkFrontmatter(text []byte) error {
	front, _, _ := bytes.Cut(text, []byte("\n---"))
	var listed, found map[string]any
	// JSON is YAML, and one parser gives both the same types.
	if err := errors.Join(yaml.Unmarshal(s.Frontmatter.JSON(), &listed), yaml.Unmarshal(front, &found)); err != nil {
		return err
	}
	if !reflect.DeepEqual(listed, found) {
		return fmt.Errorf("%q does not have the frontmatter that was listed", s.URI)
	}
	return nil
}
