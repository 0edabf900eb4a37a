package payload

import (
	"errors"
	"fmt"

	"github.com/crocoedge/crocoedge/clientpush/wire"
)

// A Sparkplug message cannot be read without a birth, so package sparkplug translates it on arrival into
// the CBOR array [version, [metric, time, value, text, is_historical], ...]. The topic has the other fields.
const sparkplugVersion = 1

var (
	sparkplugFields = [][]byte{[]byte("metric"), []byte("time"), []byte("value"), []byte("text"), []byte("is_historical")}
	sparkplugLevels = []struct {
		field []byte
		level int
	}{{[]byte("group_id"), 2}, {[]byte("node"), 4}, {[]byte("device"), 5}}

	errNotTranslated = errors.New("the payload is not a translated Sparkplug message")
)

func (d *Decoder) decodeSparkplug(data []byte) (err error) {
	var version wire.Item
	list, ok := cborSyntax{}.open(data, 0)
	if !ok || !list.More(data) {
		return errNotTranslated
	}
	if list.Pos, err = version.ReadWhole(data, list.Pos, 1); err != nil || version.Kind != wire.Int {
		return errNotTranslated
	}
	if version.Int != sparkplugVersion {
		return fmt.Errorf("the Sparkplug rows have version %d, and this release reads %d", version.Int, sparkplugVersion)
	}
	for err == nil && list.More(data) {
		list.Pos, err = d.sparkplugRow(data, list.Pos)
	}
	return err
}

func (d *Decoder) sparkplugRow(data []byte, pos int) (int, error) {
	if err := d.startRow(pos); err != nil {
		return 0, err
	}
	var it wire.Item
	pos, err := it.Read(data, pos)
	if err != nil || it.Kind != wire.Array || int64(it.Len) != int64(len(sparkplugFields)) {
		return 0, errNotTranslated
	}
	for _, name := range sparkplugFields {
		start := pos
		if pos, err = it.ReadWhole(data, pos, 2); err != nil {
			return 0, errNotTranslated
		}
		switch it.Kind {
		case wire.Text:
			d.setField(name, d.flat.add(text, it.Data))
		case wire.Null, wire.Bool, wire.Int, wire.Float:
			d.setField(name, itemValue(&it))
		default:
			d.setField(name, d.flat.add(cborItem, data[start:pos]))
		}
	}
	for _, from := range sparkplugLevels {
		if level, ok := topicLevel(d.topic, from.level); ok {
			start := len(d.flat.bytes)
			d.flat.bytes = append(d.flat.bytes, level...)
			d.setField(from.field, d.flat.spelled(text, start))
		}
	}
	d.endRow(nil)
	return pos, nil
}

// checkSparkplugField refuses a column that would always be NULL.
func checkSparkplugField(c Column) error {
	if c.Source.Kind == FromTopic || c.Source.Kind == FromArrival {
		return nil
	}
	if steps := stepsOf(c); len(steps) == 1 && steps[0].index == byKey {
		name := steps[0].key
		for _, field := range [...]string{"group_id", "node", "device", "metric", "time", "value", "text", "is_historical"} {
			if name == field || c.Source.Kind == FromField && equalFold([]byte(name), field) {
				return nil
			}
		}
	}
	return errors.New("the fields of sparkplug are group_id, node, device, metric, time, value, text and is_historical: " +
		"use one of those names, or write FROM '$.value'")
}
