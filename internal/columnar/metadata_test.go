package columnar

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/crocoedge/crocoedge/internal/columnar/sample"
	"github.com/crocoedge/crocoedge/internal/row"
)

// parquet-go must understand every member, or it would not write the same bytes again.
func TestMetadataIsWhatTheLibraryWouldWrite(t *testing.T) {
	again := func(data []byte, into any) int {
		protocol := new(thrift.CompactProtocol)
		if err := thrift.NewDecoder(protocol.NewReader(bytes.NewReader(data))).Decode(into); err != nil {
			t.Fatal(err)
		}
		theirs := must(thrift.Marshal(protocol, into))
		if !bytes.HasPrefix(data, theirs) {
			t.Fatalf("%+v is written as %x, not %x", into, data[:min(len(data), len(theirs))], theirs)
		}
		return len(theirs)
	}
	logical := map[row.Type]any{
		row.Text: &format.StringType{}, row.Date: &format.DateType{},
		row.Timestamp: &format.TimestampType{IsAdjustedToUTC: true, Unit: format.TimeUnit{Value: &format.MicroSeconds{}}},
	}
	r := rand.New(rand.NewPCG(1, 0))
	for _, groups := range []int{0, 1, 14, 15} {
		var batches []*row.Batch
		for range groups {
			batches = append(batches, sample.Batch(r, sample.EveryType, 1+r.IntN(60)))
		}
		_, file := writeAndOpen(t, sample.EveryType, batches...)
		end := len(file) - len(magic) - 4
		var footer format.FileMetaData
		if size := int(binary.LittleEndian.Uint32(file[end:])); again(file[end-size:end], &footer) != size || len(footer.RowGroups) != groups {
			t.Fatalf("the footer of %d groups is read as %+v", groups, footer)
		}
		for i, c := range sample.EveryType {
			if got := footer.Schema[i+1].LogicalType.Value; !reflect.DeepEqual(got, logical[c.Type]) {
				t.Errorf("%v has the logical type %+v", c.Type, got)
			}
			for _, group := range footer.RowGroups {
				chunk := &group.Columns[i].MetaData
				if again(file[chunk.DataPageOffset:], new(format.PageHeader)); chunk.DictionaryPageOffset > 0 {
					again(file[chunk.DictionaryPageOffset:], new(format.PageHeader))
				}
			}
		}
	}
}
