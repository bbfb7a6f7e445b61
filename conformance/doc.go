// Package conformance runs the official MCP conformance suite against the
// programs in its two folders, server and client.
//
// The tests need Node 26 or later, and `npm ci` in interop/node.
package conformance
