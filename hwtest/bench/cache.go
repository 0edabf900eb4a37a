//go:build linux

package main

import (
	"context"
	"crypto/sha256"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/crocoedge/crocoedge/agent"
	"github.com/crocoedge/crocoedge/boards"
	"github.com/crocoedge/crocoedge/hwtest/internal/rig"
)

var (
	cacheSeed  = flag.Uint64("cache-seed", 101, "the first seed of the cache's workloads; the policies were tuned on those below 100")
	cacheSeeds = flag.Uint64("cache-seeds", 2, "how many seeds each of the cache's workloads runs")
)

const (
	// cacheBudget is less than the joins could fill, so that the policy matters.
	cacheBudget = 1 << 20
	// cachePast is how much of the data is in the store at the start. Each seed starts a little later.
	cachePast = 70 * cacheDay
	// cacheDay is how much of it arrives during a workload.
	cacheDay = 24 * time.Hour

	// A small store has small log files, so that nearly all rows are in the base tables, where an uncached query is fastest.
	shortLog, usualLog = "store.max_size=16MiB", "store.max_size=1GiB"
)

var cacheBaselines = []string{"lru", "hawc", "recycler"}

// benchCache embeds the agent, so that the CPU time of queries and paired runs can be told from that of taking messages.
func benchCache(b *bench) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	messages := rig.AsJSON(rig.SmartHome(b))
	var starts []cacheStart
	// The learner keeps its model from run to run, as over restarts, or it would hardly get to decide.
	model := filepath.Join(b.TempDir(), "model")
	for seed := *cacheSeed; seed < *cacheSeed+*cacheSeeds; seed++ {
		starts = append(starts, newCacheStart(b, seed, messages, shortLog))
	}
	usual := comparePolicies(b, []cacheStart{newCacheStart(b, *cacheSeed, messages, usualLog)}, dashboard, 144, []string{"none", "score"}, model)
	b.atLeast("dashboard, usual store: none", usual["none"]/usual["score"], 10, "× score")
	for _, w := range []struct {
		name    string
		queries cacheWorkload
		rounds  int
	}{{"dashboard", dashboard, 144}, {"joins", skewedJoins, 48}, {"shifting", shifting, 48}} {
		policies := append([]string{"none", "score", "learned"}, cacheBaselines...)
		cpu := comparePolicies(b, starts, w.queries, w.rounds, policies, model)
		best := cpu[cacheBaselines[0]]
		for _, policy := range policies {
			if b.figure(w.name+": "+policy+", CPU", cpu[policy]*1000, "ms"); slices.Contains(cacheBaselines, policy) {
				best = min(best, cpu[policy])
			}
		}
		if b.figure(w.name+": paired runs so far", cpu[pairedRuns], ""); w.name == "dashboard" {
			b.atLeast(w.name+": none", cpu["none"]/cpu["score"], 10, "× score")
			b.figure(w.name+": none"+secondHalf, cpu["none"+secondHalf]/cpu["score"+secondHalf], "× score")
		}
		// Equal runs differ by a few percent.
		b.under(w.name+": score, of the best baseline", 100*cpu["score"]/best, 105, "%")
	}
	cpu := comparePolicies(b, starts, neverRepeating, 32, slices.Repeat([]string{"none", "score"}, 3), model)
	b.under("never repeating: overhead", 100*(cpu["score"]/cpu["none"]-1), 5, "%")
}

// cacheStart is a store, and the messages that have yet to come.
type cacheStart struct {
	seed      uint64
	dir, size string
	rest      []rig.Message
}

func newCacheStart(b *bench, seed uint64, messages []rig.Message, size string) cacheStart {
	s := cacheStart{seed: seed, dir: filepath.Join(b.TempDir(), "data"), size: size, rest: messages}
	a := openEmbedded(b, s.dir, size, "none")
	for _, err := range a.Query(context.Background(), "tables", cacheTables, agent.Fresh) {
		rig.Must(b, err)
	}
	end := messages[0].At.Add(cachePast + time.Duration(seed%7)*53*time.Hour)
	for now := messages[0].At; now.Before(end); {
		now = now.Add(cacheDay)
		s.rest = ingestUntil(b, a, s.rest, now)
	}
	awaitIdle()
	rig.Must(b, a.Close())
	// The collector's work on the whole data set would be counted as the agent's.
	s.rest = slices.Clone(s.rest[:slices.IndexFunc(s.rest, func(m rig.Message) bool { return m.At.Sub(s.rest[0].At) > 2*cacheDay })])
	return s
}

func openEmbedded(b *bench, dir, size, policy string) *agent.Agent {
	settings := []string{size, "power.source=none", "power.busy_above=100", "clock.trust=always", "memory.cache=0"}
	if policy != "none" {
		settings = append(settings, fmt.Sprint("memory.cache=", cacheBudget), "cache.policy="+policy)
	}
	a, err := agent.Open(agent.Options{ConfigFile: os.DevNull, SQL: cacheSchema, NoBroker: true, DataDir: dir, Set: settings})
	rig.Must(b, err)
	b.Cleanup(func() { _ = a.Close() })
	return a
}

func ingestUntil(b *bench, a *agent.Agent, messages []rig.Message, end time.Time) (rest []rig.Message) {
	var due []agent.Message
	for ; len(messages) > 0 && !messages[0].At.After(end); messages = messages[1:] {
		due = append(due, agent.Message{Topic: messages[0].Topic, Payload: messages[0].Payload})
	}
	rig.Must(b, a.Ingest(context.Background(), due...))
	return messages
}

// awaitIdle returns once the agent has no work left, such as a compaction or a paired run. On one core, that work delays the sleeper.
func awaitIdle() {
	for before := -time.Second; boards.CPUTime()-before > 300*time.Microsecond; time.Sleep(time.Millisecond) {
		before = boards.CPUTime()
	}
}

// Further keys of what comparePolicies returns.
const (
	pairedRuns = "paired runs"
	secondHalf = ", second half"
)

// comparePolicies returns the CPU seconds of each policy, whose answers must be those of the first.
// They take turns at each round, so that a busy machine slows all alike. Of agents with one policy, the least disturbed counts.
func comparePolicies(b *bench, starts []cacheStart, workload cacheWorkload, rounds int, policies []string, model string) map[string]float64 {
	cpu := map[string]float64{}
	for _, start := range starts {
		var agents []*agent.Agent
		var learned string
		for _, policy := range policies {
			dir := filepath.Join(b.TempDir(), "data")
			rig.Must(b, os.CopyFS(dir, os.DirFS(start.dir)))
			if policy == "learned" {
				learned = filepath.Join(dir, "cache-model")
				_ = os.Rename(model, learned) // At first there is none.
			}
			agents = append(agents, openEmbedded(b, dir, start.size, policy))
		}
		w, messages := newAsker(start.seed), start.rest
		w.now = messages[0].At
		for round := range rounds {
			w.now = w.now.Add(cacheDay / time.Duration(rounds))
			queries, rest := workload(w, 2*round/rounds), messages
			answers, least := make([][][sha256.Size]byte, len(agents)), map[string]float64{}
			for _, i := range w.Perm(len(agents)) {
				rest = ingestUntil(b, agents[i], messages, w.now)
				var spent time.Duration
				answers[i], spent = timeQueries(b, agents[i], queries)
				if other, timed := least[policies[i]]; !timed || spent.Seconds() < other {
					least[policies[i]] = spent.Seconds()
				}
			}
			for policy, seconds := range least {
				cpu[policy] += seconds
				cpu[policy+secondHalf] += seconds * float64(2*round/rounds)
			}
			for i := range agents {
				for k, query := range queries {
					if answers[i][k] != answers[0][k] {
						b.Fatalf("seed %d, round %d: %s changes the answer to %s", start.seed, round, policies[i], query)
					}
				}
			}
			messages = rest
		}
		for i, a := range agents {
			if policies[i] == "learned" {
				status, err := a.Status(context.Background())
				rig.Must(b, err)
				cpu[pairedRuns] = float64(status.Cache.PairedRuns)
			}
			rig.Must(b, a.Close())
		}
		if learned != "" {
			rig.Must(b, os.Rename(learned, model))
		}
	}
	return cpu
}

// timeQueries returns a digest of each answer, and the CPU time until the agent is idle again.
func timeQueries(b *bench, a *agent.Agent, queries []string) (digests [][sha256.Size]byte, cpu time.Duration) {
	var results []*agent.Result
	awaitIdle()
	began := boards.CPUTime()
	for _, query := range queries {
		for result, err := range a.Query(context.Background(), "query", query, agent.Fresh) {
			rig.Must(b, err)
			results = append(results, result)
		}
	}
	awaitIdle()
	cpu = boards.CPUTime() - began
	for _, result := range results {
		digests = append(digests, sha256.Sum256(fmt.Append(nil, slices.Collect(result.Rows()))))
	}
	status, err := a.Status(context.Background())
	if rig.Must(b, err); status.Cache.Bytes > cacheBudget {
		b.Fatalf("the cache has %d bytes", status.Cache.Bytes)
	}
	return digests, cpu
}
