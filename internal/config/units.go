package config

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"strings"
	"time"
	"unicode"
)

const day = 24 * time.Hour

var timeUnits = map[string]time.Duration{
	"us": time.Microsecond, "µs": time.Microsecond, "microsecond": time.Microsecond,
	"ms": time.Millisecond, "msec": time.Millisecond, "millisecond": time.Millisecond,
	"s": time.Second, "sec": time.Second, "second": time.Second,
	"m": time.Minute, "min": time.Minute, "minute": time.Minute,
	"h": time.Hour, "hr": time.Hour, "hour": time.Hour,
	"d": day, "day": day, "w": 7 * day, "week": 7 * day,
}

// A bare letter is a power of 1024, as in systemd and Docker.
var sizeUnits = map[string]int64{
	"": 1, "b": 1, "byte": 1, "bytes": 1,
	"kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12,
	"kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30, "tib": 1 << 40,
	"ki": 1 << 10, "mi": 1 << 20, "gi": 1 << 30, "ti": 1 << 40,
	"k": 1 << 10, "m": 1 << 20, "g": 1 << 30, "t": 1 << 40,
}

var errTooLarge = errors.New("it is too large")

func parseDuration(text string) (time.Duration, error) {
	if text == "0" {
		return 0, nil
	}
	var total int64
	for {
		number, name, rest := cutQuantity(text)
		unit, known := timeUnits[name]
		if !known {
			unit, known = timeUnits[strings.TrimSuffix(name, "s")]
		}
		part, err := scale(number, int64(unit))
		switch {
		case err != nil:
			return 0, err
		case name == "":
			return 0, errors.New("a unit is missing")
		case !known:
			return 0, fmt.Errorf("unknown unit %.20q", name)
		case part > math.MaxInt64-total:
			return 0, errTooLarge
		}
		if total, text = total+part, rest; text == "" {
			return time.Duration(total), nil
		}
	}
}

// ParseSize reads a number of bytes, such as 8MiB.
func ParseSize(text string) (int64, error) {
	number, name, rest := cutQuantity(text)
	unit, known := sizeUnits[name]
	n, err := scale(number, unit)
	if err == nil && (!known || rest != "") {
		return 0, fmt.Errorf("unknown unit %.20q", name+rest)
	}
	return n, err
}

// cutQuantity takes a number and its unit, in lower case, off the start of text.
func cutQuantity(text string) (number, unit, rest string) {
	rest = strings.TrimLeft(text, "0123456789.")
	number, text = text[:len(text)-len(rest)], strings.TrimSpace(rest)
	rest = strings.TrimLeftFunc(text, unicode.IsLetter)
	return number, strings.ToLower(text[:len(text)-len(rest)]), strings.TrimSpace(rest)
}

// scale multiplies a decimal number exactly, and rounds down.
func scale(number string, unit int64) (int64, error) {
	if len(number) > 40 {
		return 0, errTooLarge
	}
	value, ok := new(big.Rat).SetString(number)
	if !ok {
		return 0, errors.New("expected a number with no sign")
	}
	product := new(big.Int).Mul(value.Num(), big.NewInt(unit))
	if !product.Quo(product, value.Denom()).IsInt64() {
		return 0, errTooLarge
	}
	return product.Int64(), nil
}
