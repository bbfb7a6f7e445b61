// Package interop tests Kedge against other implementations of the protocol. It
// is a module of its own, so that they never become Kedge's dependencies.
//
// Three servers offer the same few entries: conformance/server, gosdk and
// node/server.js. Three clients take the same tour of them and must see the
// same things: Kedge's, the official Go SDK's and node/tour.js.
//
// The tests with Node peers need Node 26 or later, and `npm ci` in node.
package interop
