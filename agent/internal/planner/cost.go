package planner

// Work is counted in operator rows: one row through one operator, or one entry of an index.
const (
	// ReadWork is what it takes to read and decode a row.
	ReadWork = 20
	// RunWork is what any run takes, however few its rows.
	RunWork = 2000
	// BytesPerWork of saved state are copied for one unit.
	BytesPerWork = 4
)

// Hold says what an operator does with its input until it is released. One that holds any is a cut.
type Hold uint8

const (
	// Passes holds nothing.
	Passes Hold = iota
	// Folds sends a change for each group that was touched.
	Folds
	// Pairs sends changes for each row that it held.
	Pairs
)

// Operator is a node of a plan, with what has been measured of it. Only the ratios of the measurements count.
type Operator struct {
	Hold Hold
	// Last is a cut that may be released only at the refresh.
	Last   bool
	Inputs []Input
	// Scanned is the number of rows that a scan should get between two refreshes.
	Scanned float64
	// Out rows were sent, in so many Releases.
	Out, Releases float64
}

// Input is one input of an operator.
type Input struct {
	// From is the place of an earlier operator.
	From int
	// Rows came in, and Caused so many to be sent, if that is known.
	Rows, Caused float64
	// Keys is nil unless they were sampled.
	Keys *Histogram
}

// Model prices the work between two refreshes of a view.
type Model struct {
	// Operators come after their inputs.
	Operators []Operator
	// Rows are read in all.
	Rows float64
	// Setup is the work that running early at all takes.
	Setup float64
	// InOrder means that no path may be faster than one that feeds it.
	InOrder bool
}

// Paces say how many times each path runs between two refreshes, the refresh included.
type Paces struct {
	// Read is the pace of the paths from the scans to the first cuts.
	Read int
	// Release has, for each cut, that of the path that begins there. Each divides Read. If it is nil, all are 1.
	Release []int
}

// Of returns the pace at which an operator is released.
func (p Paces) Of(operator int) int {
	if p.Release == nil {
		return 1
	}
	return p.Release[operator]
}

// Releases reports whether an operator is released in an early run. Runs count from 1.
func (p Paces) Releases(operator, run int) bool {
	return p.Of(operator) > 1 && run%(p.Read/p.Of(operator)) == 0
}

// Cost is the work of all runs, and that of the last, which a reader waits for.
type Cost struct{ Total, Final float64 }

// Cost plays the runs through with row counts.
func (m *Model) Cost(p Paces) Cost { return m.simulator().cost(p) }

// simulator remembers what it has worked out, as most runs repeat an earlier one.
type simulator struct {
	*Model
	yields [][]float64
	folds  []map[float64]float64
}

func (m *Model) simulator() *simulator {
	s := &simulator{Model: m}
	for i := range m.Operators {
		s.yields, s.folds = append(s.yields, m.Operators[i].yields()), append(s.folds, map[float64]float64{})
	}
	return s
}

func (s *simulator) cost(p Paces) (cost Cost) {
	if p.Read > 1 {
		cost.Total = s.Setup
	}
	// held is in rows of input for a fold, and of output otherwise; taken is in rows of input.
	n := len(s.Operators)
	sent, held, taken := make([]float64, n), make([]float64, n), make([]float64, n)
	for run := 1; run <= p.Read; run++ {
		work := RunWork + ReadWork*s.Rows/float64(p.Read)
		for i := range s.Operators {
			o := &s.Operators[i]
			held[i] += o.Scanned / float64(p.Read)
			for k, input := range o.Inputs {
				held[i] += sent[input.From] * s.yields[i][k]
				if o.Hold != Passes {
					work, taken[i] = work+sent[input.From], taken[i]+sent[input.From]
				}
			}
			if sent[i] = 0; o.Hold != Passes && run < p.Read && !p.Releases(i, run) {
				continue
			}
			switch sent[i] = held[i]; o.Hold {
			case Folds:
				sent[i] = s.folded(i, held[i])
			case Pairs:
				work += 2*taken[i] + sent[i]
			}
			work, held[i], taken[i] = work+sent[i], 0, 0
		}
		cost.Total, cost.Final = cost.Total+work, work
	}
	return cost
}

// yields gives the rows sent for a row of each input: the synopses' estimate, which counts as one row beside those measured.
func (o *Operator) yields() []float64 {
	var rows, caused float64
	for _, input := range o.Inputs {
		rows, caused = rows+input.Rows, caused+input.Caused
	}
	yields := make([]float64, len(o.Inputs))
	for k, input := range o.Inputs {
		estimate := 1.0
		if other := o.Inputs[len(o.Inputs)-1-k].Keys; len(o.Inputs) == 2 && input.Keys.Rows() > 0 && other.Rows() > 0 {
			estimate = input.Keys.Matches(other)
		}
		switch {
		case o.Hold == Folds:
			yields[k] = 1
		case caused > 0:
			yields[k] = (input.Caused + estimate) / (input.Rows + 1)
		default:
			yields[k] = (o.Out + estimate) / (rows + 1)
		}
	}
	return yields
}

func (s *simulator) folded(operator int, rows float64) float64 {
	sent, known := s.folds[operator][rows]
	if !known {
		sent = s.Operators[operator].folded(rows)
		s.folds[operator][rows] = sent
	}
	return sent
}

// folded is what a fold sends for so many rows: two rows for each group touched, scaled to what was measured.
func (o *Operator) folded(rows float64) float64 {
	if len(o.Inputs) == 0 {
		return o.Out / max(1, o.Releases)
	}
	if rows == 0 {
		return 0
	}
	groups := func(n float64) float64 { return touched(max(1, o.Out/max(1, o.Releases)/2), 1, n) }
	if keys := o.Inputs[0].Keys; keys.Rows() > 0 {
		groups = keys.Touched
	}
	var measured float64
	for _, input := range o.Inputs {
		measured += input.Rows
	}
	if measured == 0 || o.Releases == 0 {
		return 2 * groups(rows)
	}
	return min(2*rows, groups(rows)*o.Out/o.Releases/groups(measured/o.Releases))
}
