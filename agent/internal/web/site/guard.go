package site

import (
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/crocoedge/crocoedge/internal/config"
	"github.com/crocoedge/crocoedge/internal/textfile"
)

// guard returns the refusal of a request that is for another host, from another site's page, or without the token.
func (s *Server) guard(r *http.Request, remote net.Addr) *reply {
	if host := hostName(r.Host); !s.answersTo(host) {
		return problem(http.StatusForbidden, fmt.Sprintf("this gateway does not answer to the name %.70q: add it to http.hosts", host))
	}
	if s.isCrossSite(r) {
		return problem(http.StatusForbidden, "requests from the pages of other sites are refused")
	}
	token, err := readToken(s.settings.Token)
	if err != nil {
		return problem(http.StatusServiceUnavailable, "http.token_file cannot be read: crocoedge check says why")
	} else if token == "" {
		return nil
	}
	return s.requireToken(token, offeredToken(r), remote)
}

// requireToken does not take a missing token for a guess, as a browser always begins without one.
func (s *Server) requireToken(token, offered string, remote net.Addr) *reply {
	right := sameSecret(token, offered)
	if offered != "" {
		if wait := s.guesses.admit(senderOf(remote), right, time.Now()); wait > 0 {
			seconds := fmt.Sprint(int(wait/time.Second) + 1)
			return problem(http.StatusTooManyRequests, "too many wrong tokens have come from this address: try again in "+seconds+" s").
				with("Retry-After", seconds)
		}
	}
	if !right {
		return problem(http.StatusUnauthorized, "give http.token as a bearer token, or as the password with any user name").
			with("WWW-Authenticate", `Basic realm="crocoedge: the password is http.token", charset="UTF-8"`)
	}
	return nil
}

func hostName(hostAndPort string) string {
	return strings.TrimSuffix(strings.ToLower((&url.URL{Host: hostAndPort}).Hostname()), ".")
}

// answersTo stops DNS rebinding, in which another site points its own name at this machine.
// A token stops that too, so with one every name will do, unless some are listed.
func (s *Server) answersTo(host string) bool {
	_, notAddress := netip.ParseAddr(host)
	hasToken := s.settings.Token != config.Secret{}
	return config.IsLoopback(host) || s.isListed(host) || hasToken && (notAddress == nil || len(s.settings.Hosts) == 0)
}

func (s *Server) isListed(host string) bool {
	return slices.ContainsFunc(s.settings.Hosts, func(name string) bool {
		domain, isPattern := strings.CutPrefix(name, "*")
		return name == host || isPattern && strings.HasSuffix(host, domain)
	})
}

// isCrossSite reports whether a browser sent the request for another site. A link to the page may be followed from anywhere.
func (s *Server) isCrossSite(r *http.Request) bool {
	switch r.Header.Get("Sec-Fetch-Site") {
	case "same-origin":
		return false // The browser knows better than we do, behind a proxy that rewrites Host.
	case "cross-site", "same-site":
		return r.Method != http.MethodGet || r.Header.Get("Sec-Fetch-Dest") != "document"
	}
	origin := r.Header.Get("Origin")
	_, host, _ := strings.Cut(origin, "://")
	return origin != "" && !strings.EqualFold(host, r.Host)
}

func offeredToken(r *http.Request) string {
	if _, password, is := r.BasicAuth(); is {
		return password
	}
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	return ""
}

// sameSecret compares hashes, so that its time does not tell the length either.
func sameSecret(a, b string) bool {
	x, y := sha256.Sum256([]byte(a)), sha256.Sum256([]byte(b))
	return subtle.ConstantTimeCompare(x[:], y[:]) == 1
}

// readToken reads the file each time, so that a token can be replaced while the agent runs.
func readToken(secret config.Secret) (string, error) {
	const maxTokenBytes = 4096
	if secret.File == "" {
		return secret.Value, nil
	}
	text, err := textfile.Read(secret.File, maxTokenBytes)
	if err != nil {
		return "", fmt.Errorf("http.token_file: %w", err)
	}
	token := strings.TrimSpace(string(text))
	if token == "" {
		return "", fmt.Errorf("http.token_file: %s is empty", secret.File)
	}
	return token, nil
}
