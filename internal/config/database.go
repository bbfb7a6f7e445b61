package config

import "github.com/kedge-mcp/kedge/internal/sqlsource"

// settleDatabase makes the path of a SQLite file absolute, and leaves a URL alone.
func (b *Backend) settleDatabase(dir string) error {
	if b.DB != "" && sqlsource.IsFile(b.DB) {
		b.DB = resolve(dir, b.DB)
	}
	return b.Config.Validate()
}
