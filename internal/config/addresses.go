package config

import (
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	remoteSchemes   = []string{"tcp", "ssl", "ws", "wss", "mqtt", "mqtts"}
	brokerSchemes   = append([]string{"embedded"}, remoteSchemes...)
	upstreamSchemes = []string{"file", "http", "https", "s3"}

	placeholder = regexp.MustCompile(`\{[^{}]*\}`)
)

// address takes a URL with a host. Faults never quote it, since it may hold a password.
func address(to *string, schemes []string) setter {
	return func(s setting) *Error {
		if err := text(to)(s); err != nil {
			return err
		}
		scheme, rest, found := strings.Cut(s.word(), "://")
		if !found {
			return s.fault("write it like tcp://host:1883", "the URL has no scheme")
		}
		if scheme = strings.ToLower(scheme); !slices.Contains(schemes, scheme) {
			return s.fault(oneOf(scheme, schemes), "unknown scheme %.20q", scheme)
		}
		u, err := url.Parse(scheme + "://" + placeholder.ReplaceAllString(rest, "x"))
		switch {
		case err != nil:
			return s.fault("check the host and port, and percent-encode any password", "the URL is malformed")
		case u.Hostname() == "" && scheme != "embedded":
			return s.fault("put it after "+scheme+"://", "the URL has no host")
		case u.Port() != "" && !isPort(u.Port()):
			return s.fault("the highest is 65535", "the port is out of range")
		}
		*to = scheme + "://" + rest
		return nil
	}
}

func isPort(text string) bool {
	_, err := strconv.ParseUint(text, 10, 16)
	return err == nil
}

func upstream(to *string) setter {
	return func(s setting) *Error {
		if err := text(to)(s); err != nil {
			return err
		}
		scheme, rest, isURL := strings.Cut(*to, "://")
		switch {
		case *to == "none":
			*to = ""
		case isURL && strings.EqualFold(scheme, "file"):
			dir, err := url.PathUnescape(rest)
			if err != nil || dir == "" {
				return s.fault("write the directory's plain path", "the URL is malformed")
			}
			if *to = dir; strings.HasPrefix(dir, "localhost/") {
				*to = strings.TrimPrefix(dir, "localhost")
			}
		case isURL:
			return address(to, upstreamSchemes)(s)
		}
		return nil
	}
}
