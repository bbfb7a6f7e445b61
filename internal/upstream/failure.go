package upstream

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/kedge-mcp/kedge/client"
	"github.com/kedge-mcp/kedge/mcp"
)

// explain turns a child's error into the one for req's sender. What a process
// wrote as it died, or where a URL leads, is no business of a remote caller.
func (u *Upstream) explain(ctx context.Context, req *mcp.Request, err error) error {
	failed, ok := errors.AsType[*client.Error](err)
	switch {
	case !ok:
		return err
	case ctx.Err() != nil:
		return context.Cause(ctx)
	}
	what, cause := "failed, and the request may have had its effect", u.server.secrets.Replace(err.Error())
	switch {
	case failed.Status != 0:
		what = strings.TrimSpace(fmt.Sprintf("answered HTTP %d %s", failed.Status, http.StatusText(failed.Status)))
	case failed.SafeToRetry:
		what = "is not available"
	}
	if failed.Op != "connect" { // which is logged once, and not for each who waited
		u.log.Warn("a request to the upstream failed", "error", cause)
	}
	if !req.Local {
		cause = "the gateway's log has the cause"
	}
	return mcp.Errorf(mcp.CodeInternal, "the upstream server %q %s; %s", u.spec.Name, what, cause)
}

// refusesEra reports whether err may come from a stateless-era server that has
// been replaced by one without that era.
func refusesEra(err error) bool {
	failed, ok := errors.AsType[*client.Error](err)
	if !ok || !failed.SafeToRetry {
		return false
	}
	_, answered := errors.AsType[*mcp.Error](err)
	return failed.Status == http.StatusBadRequest || failed.Status == 0 && answered
}
