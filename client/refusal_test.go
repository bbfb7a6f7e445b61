package client_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/kedge-mcp/kedge/client"
	"github.com/kedge-mcp/kedge/kedgetest"
)

func TestAQuotedCredentialStaysOutOfTheError(t *testing.T) {
	echo := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, "cannot use "+r.Header.Get("Authorization"), http.StatusUnauthorized)
	})
	_, err := client.Dial(t.Context(), kedgetest.URL, &client.Options{
		HTTPClient: kedgetest.HTTPClient(t, echo),
		Header:     http.Header{"Authorization": {"Bearer top-secret"}},
	})
	if text := fmt.Sprint(err); !strings.Contains(text, "cannot use Bearer") || strings.Contains(text, "top-secret") {
		t.Fatal(text)
	}
}
