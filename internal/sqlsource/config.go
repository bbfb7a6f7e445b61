package sqlsource

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/kedge-mcp/kedge/internal/sqlsource/engine"
)

// The caps that apply unless [Options] gives others.
const (
	DefaultMaxRows  = 1000
	DefaultMaxBytes = 450_000
	DefaultTimeout  = 30 * time.Second
)

const minBytes = 16_000

// Options configure a [Source]. Nil, or a zero field, means the default.
type Options struct {
	// Version is the server's own, as clients see it.
	Version string
	Logger  *slog.Logger
	// MaxBytes caps a whole reply, with both copies of its result. It is at
	// least 16,000.
	MaxBytes int
	Config
}

// A Config is a database's section of kedge.yaml.
type Config struct {
	// MaxRows caps the rows of a query's result.
	MaxRows int `yaml:"max-rows" for:"db,demo"`
	// Timeout caps a call, including any wait for a lock or a connection.
	Timeout time.Duration `yaml:"query-timeout" for:"db,demo"`

	engine.Policy
	// Queries are the named tools.
	Queries map[string]Query `yaml:"queries" for:"db,demo"`
	// GeneralTools says whether to offer the three general tools, the resources
	// and the prompts. By default they are, unless a query binds a claim.
	GeneralTools *bool `yaml:"general-tools" for:"db,demo"`
	// WriteDB is the URL of the PostgreSQL login by which queries write.
	WriteDB string `yaml:"write-db" for:"db"`
}

// Validate returns what is wrong with c, whatever the database.
func (c *Config) Validate() error {
	if c.MaxRows < 0 || c.Timeout < 0 {
		return errors.New("max-rows and query-timeout must be positive")
	}
	if !c.general() && len(c.Queries) == 0 {
		return errors.New("with general-tools off there is nothing to serve; add queries")
	}
	for _, name := range slices.Sorted(maps.Keys(c.Queries)) {
		if c.general() && slices.Contains([]string{describeTool, queryTool, searchTool}, name) {
			return fmt.Errorf("query %s has the name of a general tool; rename it, or set general-tools: false", name)
		}
		if err := c.Queries[name].validate(name); err != nil {
			return fmt.Errorf("query %s: %w", name, err)
		}
	}
	return c.Policy.Validate()
}

func (c *Config) general() bool {
	if c.GeneralTools != nil {
		return *c.GeneralTools
	}
	for _, q := range c.Queries {
		for _, p := range q.Parameters {
			if p.Claim != "" {
				return false // run_query would go round it
			}
		}
	}
	return true
}

func (c *Config) writes() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(c.Queries)), func(q Query) bool { return q.Write != nil })
}

func (o *Options) withDefaults() (Options, error) {
	opts := *cmp.Or(o, &Options{})
	opts.Version = cmp.Or(opts.Version, "devel")
	opts.Logger = cmp.Or(opts.Logger, slog.Default())
	opts.MaxRows = cmp.Or(opts.MaxRows, DefaultMaxRows)
	opts.MaxBytes = cmp.Or(opts.MaxBytes, DefaultMaxBytes)
	opts.Timeout = cmp.Or(opts.Timeout, DefaultTimeout)
	if opts.MaxBytes < minBytes {
		return opts, fmt.Errorf("max-reply-bytes must be at least %d", minBytes)
	}
	return opts, opts.Validate()
}
