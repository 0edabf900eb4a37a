package site

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/crocoedge/crocoedge/internal/report"
)

const (
	jsonType = "application/json"
	textType = "text/plain; charset=utf-8"

	// fixedHeaders let the page run its own script and style, and nothing else: no text can become markup, even by a fault of ours.
	fixedHeaders = "Content-Security-Policy: default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'\r\n" +
		"X-Content-Type-Options: nosniff\r\nReferrer-Policy: same-origin\r\nCross-Origin-Resource-Policy: same-origin\r\nCache-Control: no-store\r\n"
)

// reply is a whole response.
type reply struct {
	code        int
	contentType string
	// headers are further lines, each with its ending.
	headers string
	body    []byte
}

func problem(code int, message string) *reply {
	var body bytes.Buffer
	_ = report.PrintError(&body, errors.New(message))
	return &reply{code: code, contentType: jsonType, body: body.Bytes()}
}

func jsonReply(value any) *reply {
	body, err := json.Marshal(value)
	if err != nil {
		return problem(http.StatusInternalServerError, err.Error())
	}
	return &reply{code: http.StatusOK, contentType: jsonType, body: append(body, '\n')}
}

// with adds a header, whose value must be ours.
func (r *reply) with(name, value string) *reply {
	r.headers += name + ": " + value + "\r\n"
	return r
}

// write answers a request, which is nil if it could not be read.
func (r *reply) write(w io.Writer, to *http.Request, last bool) error {
	if last {
		r.with("Connection", "close")
	}
	parts := net.Buffers{fmt.Appendf(nil, "HTTP/1.1 %d %s\r\nDate: %s\r\nContent-Type: %s\r\nContent-Length: %d\r\n%s%s\r\n",
		r.code, http.StatusText(r.code), time.Now().UTC().Format(http.TimeFormat), r.contentType, len(r.body), fixedHeaders, r.headers)}
	if to == nil || to.Method != http.MethodHead {
		parts = append(parts, r.body)
	}
	_, err := parts.WriteTo(w)
	return err
}
