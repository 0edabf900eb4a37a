//go:build linux

// Command bench measures the built binary, and prints each figure beside its target.
//
// Its arguments, after any flags, name the scenarios to run; with none, it runs them all. It exits 1 if a target
// is missed or an answer is wrong. A scenario is a file, and a line in the list below.
package main

import (
	"flag"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
)

type scenario struct {
	name, about string
	run         func(*bench)
}

var scenarios = []scenario{
	{"replay", "the telemetry workload on one core, with a durable store", benchReplay},
	{"smart-home", "the Open Smart Home data set on one core, with a durable store", benchSmartHome},
	{"tolerance", "refreshes of a running mean under CHANGE > 1 PERCENT, on Open Smart Home", benchTolerance},
	{"baselines", "deferred maintenance against eager and recompute", benchBaselines},
	{"paces", "total work against the number of batches, and the planner against the best fixed pace, on Open Smart Home", benchPaces},
	{"state", "six joins on Open Smart Home with a quarter of their state in memory, against all of it and against recompute", benchState},
	{"ten-views", "ten mixed views at 30 minutes or 10%, against eager and recompute, on Open Smart Home", benchTenViews},
	{"cache", "queries on Open Smart Home while it arrives: the cache's policies against none, LRU, HAWC and Recycler", benchCache},
	{"steady", "run at 2,000 messages a second through mosquitto", benchSteady},
	{"broker-backlog", "run draining what mosquitto queued while it was down", benchBrokerBacklog},
	{"overload", "run at ten times what it can take, through mosquitto and its own broker", benchOverload},
	{"store-backlog", "run catching up after recording on a flat battery", benchStoreBacklog},
	{"history", "restarting after 90 days offline, then draining the backlog", benchHistory},
	{"scan", "ad-hoc group-bys over 10 million stored rows, against DuckDB on one thread over the same Parquet", benchScan},
	{"updates", "the cost of changing one row, at 10,000 and at 1,000,000 rows", benchUpdates},
	{"fold", "folding decoded rows into a view, on one core", benchFold},
	{"tpch", "TPC-H Q1, Q3, Q6, Q11 and Q17 as views under inserts and deletes, on one core", benchTPCH},
	{"tpch-agent", "the same five views together, through JSON messages and durable tables, on one core", benchTPCHAgent},
	{"eddies", "the adaptive order against the best fixed one, when selectivities swap", benchEddies},
	{"alerts", "10,000 threshold alerts against 10, on one core", benchAlerts},
	{"loading", "loading 2, 3 and 6 of 9 attributes: full JSON, partial JSON, and split by column", benchLoading},
	{"deciding", "deciding from the summaries of 1,000-row blocks, against decoding them", benchDeciding},
	{"blocks", "100-row blocks against a JSON message a reading, through mosquitto", benchBlocks},
	{"upload-size", "bytes a reading upstream for Open Smart Home, uploaded daily and hourly", benchUploadSize},
	{"month", "a simulated month of two sensors and three views, uploaded hourly over TLS", benchMonth},
	{"tree", "MQTT bytes from a child to its parent, against forwarding each reading, on Open Smart Home", benchTree},
	{"solar", "modelled hours dark in two real years of sun, against an eager agent and an hourly batcher", benchSolar},
	{"idle-http", "wake-ups of an idle agent with http.listen and no page open, against one without", benchIdleHTTP},
	{"size", "the release binaries", benchSize},
}

func main() {
	flag.Parse()
	if *beside {
		scenarios = peerScenarios
	}
	chosen := choose(flag.Args())
	load, _ := os.ReadFile("/proc/loadavg")
	fmt.Printf("%s, %d cores, load average %.4s\n", runtime.GOARCH, runtime.NumCPU(), load)
	var faults []string
	for _, s := range chosen {
		fmt.Printf("\n%s: %s\n", s.name, s.about)
		for _, fault := range measure(s.run) {
			faults = append(faults, s.name+": "+fault)
		}
	}
	if len(faults) > 0 {
		fmt.Printf("\n%s\n", strings.Join(faults, "\n"))
		os.Exit(1)
	}
	fmt.Println("\nEvery target was met, and every answer was right.")
}

func choose(names []string) (chosen []scenario) {
	if len(names) == 0 {
		return scenarios
	}
	for _, name := range names {
		i := slices.IndexFunc(scenarios, func(s scenario) bool { return s.name == name })
		if i < 0 {
			fmt.Fprintf(os.Stderr, "bench: there is no scenario %q. There are:\n", name)
			for _, s := range scenarios {
				fmt.Fprintf(os.Stderr, "  %-16s%s\n", s.name, s.about)
			}
			os.Exit(2)
		}
		chosen = append(chosen, scenarios[i])
	}
	return chosen
}
