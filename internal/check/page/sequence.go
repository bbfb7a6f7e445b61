package page

import (
	"slices"

	"github.com/kedge-mcp/kedge/internal/check"
	"github.com/kedge-mcp/kedge/internal/check/probe"
)

// The layout of the sequence diagram, in pixels.
const (
	callerX, serverX, issuerX = 90, 650, 900
	actorWidth                = 170
	firstArrow                = 76
	replyGap, stepGap         = 26, 36
	// labelLength is how many characters fit on an arrow.
	labelLength = 76
)

type sequence struct {
	Width, Height int
	Actors        []actor
	Arrows        []arrow
}

type actor struct {
	Name           string
	X, Left, Width int
}

type arrow struct {
	From, To, Y, LabelX int
	// Label is cut to fit, and Full is not.
	Label, Full string
	// Class is request, reply or failed.
	Class string
}

func newSequence(r *check.Report) *sequence {
	if len(r.Handshake) == 0 {
		return nil
	}
	s := &sequence{Height: firstArrow}
	s.addActor(r.Caller, callerX)
	s.addActor("Server", serverX)
	if slices.ContainsFunc(r.Handshake, func(step probe.Step) bool { return step.ToIssuer }) {
		s.addActor("Issuer", issuerX)
	}
	for _, step := range r.Handshake {
		to, class := serverX, "reply"
		if step.ToIssuer {
			to = issuerX
		}
		if step.Failed {
			class, step.Reply = "failed", "✕ "+step.Reply
		}
		if s.addArrow(callerX, to, step.Request, "request"); step.Reply != "" {
			s.Height += replyGap
			s.addArrow(to, callerX, step.Reply, class)
		}
		s.Height += stepGap
	}
	s.Height -= stepGap / 2
	return s
}

func (s *sequence) addActor(name string, x int) {
	s.Actors, s.Width = append(s.Actors, actor{name, x, x - actorWidth/2, actorWidth}), x+callerX
}

func (s *sequence) addArrow(from, to int, label, class string) {
	s.Arrows = append(s.Arrows, arrow{from, to, s.Height, (callerX + serverX) / 2, clip(label, labelLength), clip(label, 500), class})
}
