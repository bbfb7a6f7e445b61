package app

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
)

// The question that [InviteTool] asks, and the answer to each of its fields.
const (
	VenueKey      = "venue"
	VenueQuestion = "Where is the meeting?"
	Answer        = "Lisbon"
)

// A Venue is the small form.
type Venue struct {
	City string `json:"city"`
}

// Where returns the city.
func (v Venue) Where() string { return v.City }

// A Booking is the large form, of 20 fields.
type Booking struct {
	Venue
	Street, Postcode, Country, Building, Floor, Room     string
	Day, Start, End, Zone, Host, Phone, Email            string
	Purpose, Catering, Equipment, Parking, Access, Notes string
}

// Invite is the result of [InviteTool].
func Invite(p Person, city string) string { return "Invited " + p.Name + " to " + city }

// describe returns a form's schema, for libraries that derive none, and its answers.
func describe[Form any]() (json.RawMessage, map[string]any) {
	var properties, required []string
	answers := map[string]any{}
	for _, field := range reflect.VisibleFields(reflect.TypeFor[Form]()) {
		name, tagged := field.Tag.Lookup("json")
		if !tagged {
			name = field.Name
		}
		if !field.Anonymous {
			properties = append(properties, `"`+name+`":{"type":"string"}`)
			required, answers[name] = append(required, `"`+name+`"`), Answer
		}
	}
	return fmt.Appendf(nil, `{"type":"object","properties":{%s},"required":[%s]}`, strings.Join(properties, ","), strings.Join(required, ",")), answers
}
