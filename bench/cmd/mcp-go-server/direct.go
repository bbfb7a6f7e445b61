package main

import (
	"context"
	"encoding/json"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/kedge-mcp/kedge/bench/internal/load"
)

// A session has room for all the notifications of one call.
type session chan mcp.JSONRPCNotification

func (session) Initialize()                                           {}
func (session) Initialized() bool                                     { return true }
func (session) SessionID() string                                     { return "in-process" }
func (s session) NotificationChannel() chan<- mcp.JSONRPCNotification { return s }

// direct takes a message from bytes to bytes through HandleMessage.
func direct(s *server.MCPServer, steps int) load.Handle {
	notifications := make(session, steps)
	ctx := s.WithContext(context.Background(), notifications)
	return func(events, message []byte) ([]byte, error) {
		reply := s.HandleMessage(ctx, message)
		for range len(notifications) {
			data, err := json.Marshal(<-notifications)
			if err != nil {
				return nil, err
			}
			events = load.AppendEvent(events, data)
		}
		data, err := json.Marshal(reply)
		return load.AppendEvent(events, data), err
	}
}
