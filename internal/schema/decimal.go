package schema

import (
	"bytes"
	"cmp"
	"encoding/json/jsontext"
)

// A decimal is a view of a JSON number as ±0.digits × 10^exp. It compares
// exactly and without allocating, and 1e999999999 costs no more than 1.
type decimal struct {
	sign   int    // -1, 0 or 1
	digits []byte // no zero at either end; may still hold the point
	count  int    // of digits, without the point
	exp    int64
}

// maxExponent is where exponents saturate: far beyond any number of digits.
const maxExponent = 1 << 40

// isNumber reports whether text is one JSON number and nothing else.
func isNumber(text []byte) bool {
	v := jsontext.Value(text)
	return len(bytes.TrimSpace(text)) == len(text) && v.Kind() == '0' && v.IsValid()
}

// parseDecimal reads a well-formed JSON number.
func parseDecimal(raw []byte) decimal {
	d := decimal{sign: 1}
	if raw[0] == '-' {
		d.sign, raw = -1, raw[1:]
	}
	first, last, point, end := -1, -1, -1, 0
	for ; end < len(raw) && raw[end] <= '9'; end++ {
		switch c := raw[end]; {
		case c == '.':
			point = end
		case c != '0':
			if last = end; first < 0 {
				first = end
			}
		}
	}
	if first < 0 {
		return decimal{}
	}
	if point < 0 {
		point = end
	}
	d.digits, d.count = raw[first:last+1], last+1-first
	d.exp = int64(point-first) + parseExponent(raw[end:])
	if point < first {
		d.exp++
	} else if point < last {
		d.count--
	}
	return d
}

// parseExponent reads text such as "e-7", or nothing.
func parseExponent(text []byte) int64 {
	var n, sign int64 = 0, 1
	for _, c := range text {
		if c == '-' {
			sign = -1
		} else if '0' <= c && c <= '9' {
			n = min(n*10+int64(c-'0'), maxExponent)
		}
	}
	return sign * n
}

func (d decimal) isInteger() bool { return int64(d.count) <= d.exp }

func (d decimal) compare(e decimal) int {
	if d.sign != e.sign {
		return cmp.Compare(d.sign, e.sign)
	}
	if d.exp != e.exp {
		return d.sign * cmp.Compare(d.exp, e.exp)
	}
	a, b := d.digits, e.digits
	for len(a) > 0 && len(b) > 0 {
		switch {
		case a[0] == '.':
			a = a[1:]
		case b[0] == '.':
			b = b[1:]
		case a[0] != b[0]:
			return d.sign * cmp.Compare(a[0], b[0])
		default:
			a, b = a[1:], b[1:]
		}
	}
	return d.sign * cmp.Compare(len(a), len(b))
}

// maxIntegerDigits is the length of the largest Go integer.
const maxIntegerDigits = 20

// appendPlain appends a JSON number, as plain digits if it is an integer of a
// size that Go has: 1.0 as 1, 1e2 as 100, -0 as 0.
func appendPlain(dst, raw []byte) []byte {
	d := parseDecimal(raw)
	switch {
	case !d.isInteger() || d.exp > maxIntegerDigits:
		return append(dst, raw...)
	case d.sign == 0:
		return append(dst, '0')
	case d.sign < 0:
		dst = append(dst, '-')
	}
	for _, c := range d.digits {
		if c != '.' {
			dst = append(dst, c)
		}
	}
	for range d.exp - int64(d.count) {
		dst = append(dst, '0')
	}
	return dst
}

// isPlain reports whether appendPlain would leave an integer of Go's size as it is.
func isPlain(raw []byte) bool {
	for _, c := range raw {
		if c == '.' || c > '9' {
			return false
		}
	}
	return string(raw) != "-0"
}
