package pack

import (
	"context"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
	"github.com/crocoedge/crocoedge/internal/tablefile"
)

// CSV is a file with a header and a reading in each row.
type CSV struct {
	File catalog.File
	// Topic may hold {column}. If it is "", the column named topic is used, and not packed.
	Topic string
	// Text names columns that are not to be read as numbers, times or booleans.
	Text []string
}

// AddCSV packs a file's rows. They arrive at the times in its first column of times, or else now.
func (p *Packer) AddCSV(ctx context.Context, c CSV) error {
	template, asText, skipped := c.Topic, slices.Clone(c.Text), -1
	if template == "" {
		template = "{topic}"
	}
	placeholder := regexp.MustCompile(`\{[^{}]*\}`)
	asText = append(asText, placeholder.FindAllString(template, -1)...)
	columns, batch, err := tablefile.Detect(c.File, asText)
	if err != nil {
		return err
	}
	fields := make([]field, len(columns))
	for i := range columns {
		columns[i].Name = fieldName(columns[i].Name)
		fields[i].name = columns[i].Name
	}
	if name, found := repeatedName(fields); found {
		return fmt.Errorf("%s: two columns would both be the field %q; rename one", c.File.Path, name)
	}
	for _, name := range asText {
		if columns.Index(fieldName(name)) >= 0 {
			continue
		} else if c.Topic == "" && name == template {
			return fmt.Errorf("%s has no column named topic; give --topic, such as 'sensors/cellar/env' or 'sensors/{%s}/env'", c.File.Path, columns[0].Name)
		}
		return fmt.Errorf("%s has no column %q; it has %q", c.File.Path, fieldName(name), columns.Names())
	}
	if c.Topic == "" && len(columns) > 1 {
		skipped = columns.Index("topic")
	}
	clock := slices.IndexFunc(columns, func(c row.Column) bool { return c.Type == row.Timestamp })
	p.now = firstTime(batch, clock)
	for i := 0; i < batch.Len() && ctx.Err() == nil; i++ {
		values := batch.Row(i, nil)
		if !slices.ContainsFunc(values, func(v row.Value) bool { return !v.IsNull() }) {
			continue
		}
		topic, err := fillTopic(placeholder, template, columns, values)
		if err != nil {
			return fmt.Errorf("%s: data row %d: %w", c.File.Path, i+1, err)
		}
		if clock >= 0 && !values[clock].IsNull() {
			p.now = max(p.now, values[clock].I)
		}
		fields = fields[:0]
		for j, v := range values {
			if j != skipped {
				fields = append(fields, field{columns[j].Name, plainValue(v)})
			}
		}
		if err := p.add(topic, fields); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func firstTime(batch *row.Batch, clock int) int64 {
	for i := 0; i < batch.Len() && clock >= 0; i++ {
		if v := batch.Cols[clock].Value(i); !v.IsNull() {
			return v.I
		}
	}
	return time.Now().UnixMicro()
}

func fillTopic(placeholder *regexp.Regexp, template string, columns row.Schema, values []row.Value) (topic string, err error) {
	topic = placeholder.ReplaceAllStringFunc(template, func(name string) string {
		v := values[columns.Index(fieldName(name))]
		if v.IsNull() || strings.Contains(v.S, "/") && name != template {
			err = fmt.Errorf("%s is %.100q, which cannot be a level of a topic", name, v.S)
		}
		return v.S
	})
	const longestTopic = 65535
	if err == nil && (strings.ContainsAny(topic, "+#\x00") || len(topic) > longestTopic) {
		err = fmt.Errorf("%.100q cannot be a topic: it holds + or #, or is too long", topic)
	}
	return topic, err
}

// fieldName spells "Battery volts" as Battery_volts, which a stream's column can match.
func fieldName(header string) string {
	words := strings.FieldsFunc(header, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !unicode.IsMark(r) && !strings.ContainsRune("_.[]$", r)
	})
	if len(words) == 0 {
		return header
	}
	return strings.Join(words, "_")
}

func plainValue(v row.Value) any {
	switch v.Type {
	case row.Null:
		return nil
	case row.Bool:
		return v.True()
	case row.Int:
		return v.I
	case row.Timestamp:
		return time.UnixMicro(v.I)
	case row.Float:
		// A spreadsheet may write 5 as 5.0, and a BIGINT column can use only a summary of integers.
		if f := v.Float(); f == math.Trunc(f) && math.Abs(f) < 0x1p53 {
			return int64(f)
		}
		return v.Float()
	}
	return v.S
}
