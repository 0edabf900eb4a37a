package config

import "strings"

// pace reads "auto" as 0.
func pace(to *int) setter {
	return func(s setting) *Error {
		if *to = 0; strings.EqualFold(s.word(), "auto") || count(to, 256)(s) == nil {
			return nil
		}
		return s.fault(`write "auto", or a whole number from 1 to 256`, "%.40q is not a pace", s.word())
	}
}
