package agent_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/crocoedge/crocoedge/agent"
)

// site is an agent with no broker, whose files a test rewrites.
type site struct {
	*agent.Agent
	t       *testing.T
	dir     string
	options agent.Options
}

func newSite(t *testing.T, files map[string]string) *site {
	s := &site{t: t, dir: t.TempDir()}
	for name, text := range files {
		s.write(name, text)
	}
	s.options = agent.Options{
		ConfigFile: filepath.Join(s.dir, "config"), SQLFiles: []string{filepath.Join(s.dir, "sql")}, DataDir: filepath.Join(s.dir, "data"), NoBroker: true,
	}
	var err error
	s.Agent, err = agent.Open(s.options)
	check(err)
	t.Cleanup(func() { check(s.Close()) })
	return s
}

func (s *site) write(name, text string) {
	check(os.WriteFile(filepath.Join(s.dir, name), []byte(text), 0o600))
}

func (s *site) reload() string {
	outcome, err := s.Reload(s.t.Context(), false)
	check(err)
	var text bytes.Buffer
	check(outcome.Print(&text, "table"))
	return text.String()
}

func (s *site) rows(text string) (all string) {
	for result, err := range s.Query(s.t.Context(), "query", text, agent.Fresh) {
		check(err)
		for row := range result.Rows() {
			all += fmt.Sprint(row)
		}
	}
	return all
}

func (s *site) waitFor(what string, holds func(*agent.Status) bool) {
	s.t.Helper()
	for giveUp := time.Now().Add(time.Minute); time.Now().Before(giveUp); time.Sleep(5 * time.Millisecond) {
		status, err := s.Status(s.t.Context())
		if check(err); holds(status) {
			return
		}
	}
	s.t.Fatal("never saw", what)
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func TestSettingsFollowAReload(t *testing.T) {
	posts := make(chan string, 8)
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		posts <- r.URL.Path + string(body)
	}))
	defer hook.Close()
	s := newSite(t, map[string]string{
		"config": "power.source = 'none'\noutputs.hook.url = '" + hook.URL + "/old'", "battery": "20", "rooms.csv": "room\nkitchen\n",
		"sql": strings.Replace(schema, "{room}'", "{room}' VIA hook", 1) + "CREATE TABLE rooms (room TEXT) WITH (file = 'rooms.csv');",
	})
	check(s.Ingest(t.Context(), reading("a", 31)))
	contains(t, <-posts, "/old", "firing")

	s.write("rooms.csv", "room\ncellar\n")
	s.write("config", fmt.Sprintf("power.source = 'file:%[1]s/battery'\noutputs.hook.url = '%[2]s/new'\nupstream.url = '%[1]s/up'\nmqtt.inflight = 5\ngateway = 'other'", s.dir, hook.URL))
	contains(t, s.reload(), "change setting outputs.hook.url", "restart to change setting gateway", "restart to change setting mqtt.inflight")
	check(s.Ingest(t.Context(), reading("a", 20)))
	contains(t, <-posts, "/new", "resolved")
	contains(t, s.rows("SELECT * FROM rooms"), "[cellar]")
	check(s.Sync(t.Context()))
	s.waitFor("the new battery", func(status *agent.Status) bool { return status.Power.Tier == "low" && status.Gateway != "other" })

	s.write("rooms.csv", "")
	contains(t, s.reload(), "keep table rooms: it keeps its old rows")
	s.write("config", "power.sorce = 'none'")
	if _, err := s.Reload(t.Context(), false); !agent.IsInvalid(err) {
		t.Errorf("an unknown key gave %v", err)
	}
	s.waitFor("the cause", func(status *agent.Status) bool { return strings.Contains(status.Reload.LastError, "power.sorce") })
}

func TestRequestsOutlastReloads(t *testing.T) {
	s := newSite(t, map[string]string{"config": "power.source = 'none'", "sql": schema})
	var done atomic.Bool
	var ingested atomic.Int64
	var callers sync.WaitGroup
	for range 3 {
		callers.Go(func() {
			for !done.Load() {
				check(s.Ingest(t.Context(), reading("a", 1)))
				ingested.Add(1)
				s.rows("SELECT * FROM peaks")
			}
		})
	}
	for i := range 10 {
		s.write("sql", fmt.Sprintf("%s CREATE MATERIALIZED VIEW v%d AS SELECT count(*) FROM readings;", schema, i))
		s.reload()
	}
	done.Store(true)
	callers.Wait()
	contains(t, s.rows("SELECT * FROM v9"), fmt.Sprintf("[%d]", ingested.Load()))

	// This one cannot finish in time, so the reload stops it. It must go on until its caller ends it.
	ctx, cancel := context.WithCancel(t.Context())
	callers.Go(func() {
		for _, err := range s.Query(ctx, "query", "SELECT count(*) FROM range(50000) a(i), range(50000) b(i) WHERE (a.i + b.i) % 7 = 1", agent.Fresh) {
			if ctx.Err() == nil {
				t.Errorf("the query ended with %v", err)
			}
		}
	})
	s.rows("SELECT 1")
	s.reload()
	s.rows("SELECT 1")
	cancel()
	callers.Wait()
}

func TestClientThatGoesEndsItsStandingQuery(t *testing.T) {
	s := newSite(t, map[string]string{"config": "power.source = 'none'", "sql": schema})
	remote, err := agent.Connect(t.Context(), s.options)
	check(err)
	var csv bytes.Buffer
	for result, err := range remote.Query(t.Context(), "query", "INTERMITTENT CHANGES SELECT room FROM readings INTERVAL '10 ms'", agent.ByTier) {
		check(err)
		if check(result.Print(&csv, "csv")); strings.Contains(csv.String(), "insert") {
			break
		}
		check(s.Ingest(t.Context(), reading("a", 1)))
	}
	if !strings.HasPrefix(csv.String(), "room,_op,_as_of\na,insert,20") {
		t.Errorf("got %q", csv.String())
	}
	s.waitFor("its end", func(status *agent.Status) bool { return len(status.Standing) == 0 })
}
