package quota_test

import (
	"fmt"
	"testing"

	"github.com/kedge-mcp/kedge/internal/quota"
	"github.com/kedge-mcp/kedge/mcp"
)

func fill(q *quota.Quota, caller *mcp.Caller) (taken int) {
	for q.Take(caller, 1) == nil {
		taken++
	}
	return taken
}

func TestEachCallerLeavesRoomForTheNext(t *testing.T) {
	q := quota.New(64, "seats")
	for i, want := range []int{32, 16, 8, 4, 2, 1, 1, 0} {
		if got := fill(q, &mcp.Caller{Subject: fmt.Sprint(i)}); got != want {
			t.Errorf("caller %d took %d, want %d", i, got, want)
		}
	}
	q.Release(&mcp.Caller{Subject: "0"}, 32)
	if got := fill(q, &mcp.Caller{Issuer: "another", Subject: "1"}); got != 16 {
		t.Errorf("took %d of the 32 given back, want 16", got)
	}
}

func TestAnonymousCallersHaveTheWhole(t *testing.T) {
	if got := fill(quota.New(64, "seats"), nil); got != 64 {
		t.Errorf("took %d, want 64", got)
	}
}

func TestAnOverdraftStopsOnlyItsCaller(t *testing.T) {
	q, greedy := quota.New(64, "seats"), &mcp.Caller{Subject: "greedy"}
	q.Charge(greedy, 100)
	if own, other := q.Check(greedy, 0), q.Check(&mcp.Caller{Subject: "other"}, 0); own == nil || other != nil {
		t.Errorf("got %v for the caller and %v for another", own, other)
	}
	if q.Release(greedy, 70); q.Check(greedy, 2) != nil || q.Check(greedy, 3) == nil {
		t.Error("with 30 of 64, want room for exactly 2")
	}
}
