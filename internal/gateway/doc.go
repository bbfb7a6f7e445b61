// Package gateway serves several [mcp.Handler]s as one, curated, and guards
// callers against catalogues that drift.
//
// Which source a name belongs to follows from the configuration alone, so it is
// the same on every replica and whichever sources are up.
package gateway
