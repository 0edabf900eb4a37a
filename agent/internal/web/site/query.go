package site

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/crocoedge/crocoedge/agent/internal/core"
	"github.com/crocoedge/crocoedge/internal/report"
	"github.com/crocoedge/crocoedge/internal/sql"
)

// question is what a client asks of /api/query.
type question struct {
	SQL   string `json:"sql"`
	Fresh bool   `json:"fresh"`
}

// readQuestion takes bare SQL, a JSON object or a form. It goes by the body, as curl calls everything a form.
func readQuestion(r request) (q question, err error) {
	body, options := bytes.TrimSpace(r.body), r.URL.Query()
	switch {
	case bytes.HasPrefix(body, []byte("{")):
		decoder := json.NewDecoder(bytes.NewReader(body))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&q); err != nil {
			return q, fmt.Errorf(`the body is not like {"sql": "SELECT …", "fresh": false}: %w`, err)
		}
	case bytes.HasPrefix(body, []byte("sql=")) || bytes.HasPrefix(body, []byte("fresh=")):
		if options, err = url.ParseQuery(string(body) + "&" + r.URL.RawQuery); err != nil {
			return q, fmt.Errorf("the form cannot be read: %w", err)
		}
		q.SQL = options.Get("sql")
	default:
		q.SQL = string(r.body)
	}
	if word := options.Get("fresh"); word != "" {
		if q.Fresh, err = strconv.ParseBool(strings.ToLower(word)); err != nil {
			return q, fmt.Errorf("fresh is true or false, not %.20q", word)
		}
	} else if options.Has("fresh") {
		q.Fresh = true
	}
	return q, nil
}

func (s *Server) query(ctx context.Context, r request) *reply {
	q, err := readQuestion(r)
	if err != nil {
		return problem(http.StatusBadRequest, err.Error())
	}
	statements := sql.Split(sql.Source{Name: "query", Text: q.SQL})
	if len(statements) != 1 {
		return problem(http.StatusBadRequest, fmt.Sprintf("the body must hold one SELECT or EXPLAIN, and has %d statements", len(statements)))
	}
	freshness := core.Stale
	if q.Fresh {
		freshness = core.Fresh
	}
	late := fmt.Errorf("the query did not finish in %s: crocoedge query on the gateway allows longer", s.limits.query)
	answer, err := within(ctx, s.queries, s.limits.query, late, func(ctx context.Context) (*reply, error) {
		if err := sql.CheckReadOnly(statements[0]); err != nil {
			return nil, err
		}
		result, err := s.service.Query(ctx, statements[0], freshness)
		if err != nil {
			return nil, err
		}
		return s.resultReply(result)
	})
	if _, invalid := errors.AsType[*sql.Error](err); invalid {
		return problem(http.StatusBadRequest, err.Error())
	} else if errors.Is(err, late) || errors.Is(err, core.ErrStopping) {
		return problem(http.StatusServiceUnavailable, err.Error())
	} else if err != nil {
		return problem(http.StatusUnprocessableEntity, err.Error())
	}
	return answer
}

// resultReply is the JSON of `crocoedge query`, with the warnings that it would have printed beside it.
func (s *Server) resultReply(result *report.Result) (*reply, error) {
	out := &boundedBuffer{most: s.limits.replyBytes}
	if err := result.Print(out, report.JSON, 0); err != nil {
		return nil, err
	}
	if len(result.Warnings) > 0 {
		warnings, _ := json.Marshal(result.Warnings)
		out.data = slices.Concat(bytes.TrimSuffix(out.data, []byte("}\n")), []byte(`,"warnings":`), warnings, []byte("}\n"))
	}
	return &reply{code: http.StatusOK, contentType: jsonType, body: out.data}, nil
}

type boundedBuffer struct {
	data []byte
	most int
}

func (b *boundedBuffer) Write(p []byte) (int, error) {
	if len(b.data)+len(p) > b.most {
		return 0, fmt.Errorf("the result is over %d KiB: add a LIMIT, or use crocoedge query on the gateway", b.most>>10)
	}
	b.data = append(b.data, p...)
	return len(p), nil
}
