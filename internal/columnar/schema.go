package columnar

import (
	"fmt"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/crocoedge/crocoedge/internal/row"
)

const (
	spanBytes     = 16 // an INTERVAL in a local file
	intervalBytes = 12 // Parquet's own INTERVAL
)

var physicalTypes = [...]format.Type{
	row.Null:      format.Int32,
	row.Bool:      format.Boolean,
	row.Int:       format.Int64,
	row.Float:     format.Double,
	row.Text:      format.ByteArray,
	row.Timestamp: format.Int64,
	row.Date:      format.Int32,
	row.Interval:  format.FixedLenByteArray,
}

func some[T any](v T) thrift.Null[T] { return thrift.Null[T]{V: v, Valid: true} }

func schemaElements(schema row.Schema, local bool) []format.SchemaElement {
	elements := []format.SchemaElement{{Name: "schema", NumChildren: some(int32(len(schema)))}}
	for _, c := range schema {
		elements = append(elements, schemaElement(c, local))
	}
	return elements
}

func schemaElement(c row.Column, local bool) format.SchemaElement {
	e := format.SchemaElement{Name: c.Name, Type: some(physicalTypes[c.Type]), RepetitionType: some(format.Optional)}
	switch {
	case c.Type == row.Text:
		e.ConvertedType, e.LogicalType.Value = some(deprecated.UTF8), &format.StringType{}
	case c.Type == row.Date:
		e.ConvertedType, e.LogicalType.Value = some(deprecated.Date), &format.DateType{}
	case c.Type == row.Timestamp:
		e.ConvertedType = some(deprecated.TimestampMicros)
		e.LogicalType.Value = &format.TimestampType{IsAdjustedToUTC: true, Unit: format.TimeUnit{Value: &format.MicroSeconds{}}}
	case c.Type == row.Interval && local:
		e.TypeLength = some[int32](spanBytes)
	case c.Type == row.Interval:
		e.TypeLength, e.ConvertedType = some[int32](intervalBytes), some(deprecated.Interval)
	}
	return e
}

func schemaOf(elements []format.SchemaElement) (schema row.Schema, err error) {
	schema = make(row.Schema, len(elements))
	for i, e := range elements {
		if schema[i], err = columnOf(e); err != nil {
			return nil, err
		}
	}
	return schema, nil
}

// columnOf is the inverse of schemaElement for a local file.
func columnOf(e format.SchemaElement) (row.Column, error) {
	for t := range physicalTypes {
		c := row.Column{Name: e.Name, Type: row.Type(t)}
		if want := schemaElement(c, true); e.Type == want.Type && e.ConvertedType == want.ConvertedType && e.TypeLength == want.TypeLength {
			return c, nil
		}
	}
	return row.Column{}, fmt.Errorf("column %q has a type that this release does not know", e.Name)
}
