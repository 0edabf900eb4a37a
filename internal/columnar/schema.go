package columnar

import (
	"fmt"

	"github.com/parquet-go/parquet-go/deprecated"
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

// unconverted is the converted type of a column that has none.
const unconverted deprecated.ConvertedType = -1

// schemaElement is a column as Parquet describes it.
type schemaElement struct {
	name      string
	physical  format.Type
	converted deprecated.ConvertedType
	length    int64
}

func elementOf(c row.Column, local bool) schemaElement {
	e := schemaElement{name: c.Name, physical: physicalTypes[c.Type], converted: unconverted}
	switch {
	case c.Type == row.Text:
		e.converted = deprecated.UTF8
	case c.Type == row.Date:
		e.converted = deprecated.Date
	case c.Type == row.Timestamp:
		e.converted = deprecated.TimestampMicros
	case c.Type == row.Interval && local:
		e.length = spanBytes
	case c.Type == row.Interval:
		e.length, e.converted = intervalBytes, deprecated.Interval
	}
	return e
}

func schemaOf(elements []schemaElement) (schema row.Schema, err error) {
	schema = make(row.Schema, len(elements))
	for i, e := range elements {
		if schema[i], err = columnOf(e); err != nil {
			return nil, err
		}
	}
	return schema, nil
}

// columnOf is the inverse of elementOf for a local file.
func columnOf(e schemaElement) (row.Column, error) {
	for t := range physicalTypes {
		if c := (row.Column{Name: e.name, Type: row.Type(t)}); e == elementOf(c, true) {
			return c, nil
		}
	}
	return row.Column{}, fmt.Errorf("column %q has a type that this release does not know", e.name)
}
