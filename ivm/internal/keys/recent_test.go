package keys

import (
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/crocoedge/crocoedge/internal/row"
)

// Keys that repeat are found once, and those that do not make it start again and rest, all with the table's own ids.
func TestRecentGivesTheIdsOfTheTable(t *testing.T) {
	rng, table, finds := rand.New(rand.NewPCG(1, 1)), NewTable(), 0
	find := func(key []byte) int32 {
		finds++
		id, _ := table.Add(key)
		return id
	}
	var recent Recent
	ids := make([]int32, 512)
	play := func(batches, texts, numbers int) {
		for range batches {
			cols := []row.Vector{{Type: row.Text}, {Type: row.Int}}
			for range ids {
				cols[0].Append(row.TextValue("device" + strconv.Itoa(rng.IntN(texts))))
				cols[1].Append(row.IntValue(int64(rng.IntN(numbers))))
			}
			recent.Find(ids, cols, find)
			for i, id := range ids {
				if table.Key(id) != string(Append(nil, cols, i)) {
					t.Fatalf("row %d has the id of %q", i, table.Key(id))
				}
			}
			if recent.entries > maxEntries+len(cols)*len(ids) {
				t.Fatalf("it holds %d entries", recent.entries)
			}
		}
	}
	if play(8, 20, 10); finds != 200 {
		t.Errorf("200 keys took %d finds", finds)
	}
	if play(20, 1e6, 1e6); recent.rest == 0 {
		t.Error("it goes on remembering keys that never repeat")
	}
	play(restBatches, 20, 10)
	before := finds
	if play(1, 20, 10); finds != before {
		t.Errorf("after its rest, known keys took %d finds", finds-before)
	}
}
