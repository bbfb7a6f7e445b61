package app

import "fmt"

// An Order is the argument and the result of the nested call. Money is in cents.
type Order struct {
	Reference string   `json:"reference"`
	Currency  string   `json:"currency"`
	Customer  Customer `json:"customer"`
	Lines     []Line   `json:"lines"`
	Total     int      `json:"total,omitempty"`
}

// A Customer places an [Order].
type Customer struct {
	Name    string  `json:"name"`
	Email   string  `json:"email"`
	Address Address `json:"address"`
}

// An Address is where an [Order] goes.
type Address struct {
	Street   string `json:"street"`
	City     string `json:"city"`
	Postcode string `json:"postcode"`
	Country  string `json:"country"`
}

// A Line is one product in an [Order].
type Line struct {
	SKU       string  `json:"sku"`
	Product   string  `json:"product"`
	Quantity  int     `json:"quantity"`
	UnitPrice int     `json:"unitPrice"`
	Discount  float64 `json:"discount,omitempty"`
	Total     int     `json:"total,omitempty"`
}

// Price fills in the totals of o.
func Price(o Order) Order {
	for i := range o.Lines {
		l := &o.Lines[i]
		l.Total = int(float64(l.Quantity*l.UnitPrice) * (1 - l.Discount))
		o.Total += l.Total
	}
	return o
}

// NewOrder returns an order of 20 lines with no totals.
func NewOrder(reference string) Order {
	o := Order{Reference: reference, Currency: "EUR", Customer: Customer{
		Name: "Hafenbedarf Köhler", Email: "orders@example.com",
		Address: Address{Street: "Am Kai 14", City: "Lübeck", Postcode: "23552", Country: "DE"},
	}}
	products := []string{"Mooring line, 12 mm", "Stainless shackle", "Folding anchor, 4 kg", "Deck cleat", "Fender, white"}
	for i := range 20 {
		o.Lines = append(o.Lines, Line{
			SKU: fmt.Sprintf("MR-%04d", 1200+37*i), Product: products[i%len(products)],
			Quantity: 1 + i%7, UnitPrice: 495 + 310*i, Discount: float64(i%4) / 20,
		})
	}
	return o
}
