package output

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode"

	"github.com/crocoedge/crocoedge/deltastore"
	"github.com/crocoedge/crocoedge/internal/config"
	"github.com/crocoedge/crocoedge/internal/httpclient"
)

const (
	webhookStall = 30 * time.Second
	// patientTries is how often a message is refused before those behind it are tried.
	patientTries = 3
)

// webhook posts one message at a time.
type webhook struct {
	client         *httpclient.Client
	url            *url.URL
	token, storeID string
	// The message numbered doubted has been refused tries times.
	doubted uint64
	tries   int
}

func newWebhook(o *config.Output, from Sender) (carrier, error) {
	section := "outputs." + o.Name
	address, err := url.Parse(o.URL)
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s.url: the URL is malformed", section)
	case address.Scheme == "http" && o.CAFile+o.CertFile != "":
		return nil, fmt.Errorf("%[1]s.url: http:// is not encrypted, yet %[1]s.ca_file or %[1]s.cert_file is set: use https://", section)
	case strings.ContainsFunc(o.Token, unicode.IsControl):
		return nil, fmt.Errorf("%s.token: it holds a line break or another control character", section)
	case o.Token != "" && (o.Username != "" || address.User != nil):
		return nil, fmt.Errorf("%s.token: a user name is set as well: keep one of the two", section)
	case o.Username+o.Password != "":
		inURL, _ := address.User.Password()
		address.User = url.UserPassword(cmp.Or(o.Username, address.User.Username()), cmp.Or(o.Password, inURL))
	}
	client, err := httpclient.New(httpclient.Config{Section: section, CAFile: o.CAFile, CertFile: o.CertFile, KeyFile: o.KeyFile, Stall: webhookStall})
	return &webhook{client: client, url: address, token: o.Token, storeID: from.StoreID}, err
}

// contentRefusal is an answer that may be about one message, and not about the webhook or its settings.
type contentRefusal struct{ error }

func refusesContent(err error) bool {
	_, is := errors.AsType[contentRefusal](err)
	return is
}

// send posts only the first message, so that each answer is recorded before the next is asked for.
func (w *webhook) send(ctx context.Context, messages []deltastore.Outgoing) (Receipt, error) {
	err := w.post(ctx, messages[0])
	if err == nil {
		return Receipt{Settled: 1}, nil
	}
	if !refusesContent(err) {
		return Receipt{}, err
	}
	if w.doubted != messages[0].Seq {
		w.doubted, w.tries = messages[0].Seq, 0
	}
	if w.tries++; w.tries < patientTries || len(messages) == 1 {
		return Receipt{}, err
	}
	// A webhook that is set up wrongly refuses everything alike. Only a later message that it takes shows otherwise.
	later := 1 + (w.tries-patientTries)%(len(messages)-1)
	if w.post(ctx, messages[later]) != nil {
		return Receipt{}, err
	}
	return w.lastChance(ctx, messages[:later])
}

// lastChance tries messages that were overtaken once more, since the webhook may just have been mended.
func (w *webhook) lastChance(ctx context.Context, overtaken []deltastore.Outgoing) (r Receipt, _ error) {
	for _, m := range overtaken {
		if err := w.post(ctx, m); refusesContent(err) {
			r.Refused = append(r.Refused, Refusal{m, err})
		} else if err != nil {
			return r, err
		}
		r.Settled++
	}
	r.Settled++ // the one that overtook them
	return r, nil
}

func (w *webhook) post(ctx context.Context, m deltastore.Outgoing) error {
	id, contentType := w.idOf(m), "application/json"
	if !json.Valid(m.Payload) {
		contentType = "application/octet-stream"
	}
	header := http.Header{"Content-Type": {contentType}, "Idempotency-Key": {id}, "X-Crocoedge-Id": {id}, "X-Crocoedge-Topic": {m.Topic}}
	if w.token != "" {
		header.Set("Authorization", "Bearer "+w.token)
	}
	answer, err := w.client.Do(ctx, httpclient.Request{
		Method: http.MethodPost, URL: w.url, Header: header, Body: bytes.NewReader(m.Payload), Size: int64(len(m.Payload)),
	})
	if err != nil {
		return err
	}
	switch answer.Status {
	case http.StatusBadRequest, http.StatusConflict, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity, http.StatusRequestHeaderFieldsTooLarge:
		return contentRefusal{answer.Err()}
	}
	return answer.Err()
}

// idOf returns the id that a payload starts with, which all outputs share, or else makes one of its number.
func (w *webhook) idOf(m deltastore.Outgoing) string {
	if rest, found := bytes.CutPrefix(m.Payload, []byte(`{"id":"`+w.storeID+"-")); found {
		number, _, _ := bytes.Cut(rest, []byte(`"`))
		return fmt.Sprintf("%s-%s", w.storeID, number)
	}
	return fmt.Sprintf("%s-%d", w.storeID, m.Seq)
}

// The client connects when it posts, and HTTP has nothing to keep alive.
func (w *webhook) connect(context.Context) error  { return nil }
func (w *webhook) ended() <-chan struct{}         { return nil }
func (w *webhook) ping(context.Context) error     { return nil }
func (w *webhook) hangUp(context.Context, string) { w.client.Hangup() }
func (w *webhook) wireBytes() int64               { return w.client.WireBytes() }
