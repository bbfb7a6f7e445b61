package httpserver

import (
	"net/http"
	"sync"
	"time"
)

// lookEvery is how often the bodies being read are looked over.
const lookEvery = 5 * time.Second

// A stopwatch cuts off the bodies that take longer than readTimeout to arrive.
// One timer serves them all: nearly every body has come with its headers, and
// setting and lifting a deadline for it would cost as much as decoding it.
type stopwatch struct {
	mu      sync.Mutex
	reading map[*exchange]time.Duration // for about how long
	armed   bool
}

func (s *stopwatch) start(x *exchange) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.reading == nil {
		s.reading = map[*exchange]time.Duration{}
	}
	s.reading[x] = 0
	s.arm()
}

// stop reports whether x was in time.
func (s *stopwatch) stop(x *exchange) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer delete(s.reading, x)
	return s.reading[x] < readTimeout
}

func (s *stopwatch) arm() {
	if !s.armed && len(s.reading) > 0 {
		s.armed = true
		time.AfterFunc(lookEvery, s.look)
	}
}

func (s *stopwatch) look() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for x := range s.reading {
		if server, _ := x.r.Context().Value(http.ServerContextKey).(*http.Server); server != nil && server.ReadTimeout > 0 {
			continue // a server's own deadline stands
		}
		if s.reading[x] += lookEvery; s.reading[x] >= readTimeout {
			_ = http.NewResponseController(x.w).SetReadDeadline(time.Now()) // not every writer has one
		}
	}
	s.armed = false
	s.arm()
}
