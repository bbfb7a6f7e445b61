package catalog

import (
	"context"
	"time"
)

type (
	lookupKey struct{}
	ageKey    struct{}
)

// AsLookup marks a request for a list as made on the way to answering a call,
// and not by a client.
func AsLookup(ctx context.Context) context.Context {
	return context.WithValue(ctx, lookupKey{}, true)
}

// IsLookup reports whether ctx comes from [AsLookup]. A Handler that keeps lists
// may then answer with a recent one without asking further, but must not save
// time with an old one.
func IsLookup(ctx context.Context) bool { return ctx.Value(lookupKey{}) != nil }

// WithAge returns a context through which [ReportAge] sets age.
func WithAge(ctx context.Context, age *time.Duration) context.Context {
	return context.WithValue(ctx, ageKey{}, age)
}

// ReportAge is for a Handler that answers with a list from memory. It says how
// old that is, so that whoever keeps the answer does not take it for new.
func ReportAge(ctx context.Context, age time.Duration) {
	if reported, ok := ctx.Value(ageKey{}).(*time.Duration); ok {
		*reported = max(*reported, age)
	}
}
