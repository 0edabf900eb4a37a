package core_test

import (
	"encoding/binary"
	"math"
	"strings"

	"github.com/crocoedge/crocoedge/deltastore"
	"github.com/crocoedge/crocoedge/mqtt"
)

// This file encodes Sparkplug B from its specification, and shares nothing with the decoder.

const (
	spInt8, spInt16, spInt32, spInt64, spUInt8, spUInt32, spUInt64 = 1, 2, 3, 4, 5, 7, 8
	spFloat, spDouble, spBoolean, spString, spDateTime             = 9, 10, 11, 12, 13
	spDataSet, spBytes, spTemplate                                 = 16, 17, 19
	spInt16Array, spUInt64Array, spFloatArray                      = 23, 29, 30
	spBooleanArray, spStringArray, spDateTimeArray                 = 32, 33, 34
)

func pbTag(field, wireType uint64) []byte { return binary.AppendUvarint(nil, field<<3|wireType) }

func pbVarint(field, n uint64) string { return string(binary.AppendUvarint(pbTag(field, 0), n)) }

func pbBytes(field uint64, parts ...string) string {
	body := strings.Join(parts, "")
	return string(binary.AppendUvarint(pbTag(field, 2), uint64(len(body)))) + body
}

func spMetric(parts ...string) string { return pbBytes(2, parts...) }
func spTime(millis int64) string      { return pbVarint(1, uint64(millis)) }
func spSeq(seq int) string            { return pbVarint(3, uint64(seq%256)) }
func spAlias(alias uint64) string     { return pbVarint(2, alias) }
func spInt(bits uint32) string        { return pbVarint(10, uint64(bits)) }
func spLong(bits uint64) string       { return pbVarint(11, bits) }

func spNamed(name string, datatype uint64) string { return pbBytes(1, name) + pbVarint(4, datatype) }

func spSingle(x float32) string {
	return string(binary.LittleEndian.AppendUint32(pbTag(12, 5), math.Float32bits(x)))
}

func spReal(x float64) string {
	return string(binary.LittleEndian.AppendUint64(pbTag(13, 1), math.Float64bits(x)))
}

func spSession(bdSeq uint64) string { return spMetric(spNamed("bdSeq", spInt64), spLong(bdSeq)) }

// spDeclare is a Double of a birth, and spChange one of a data message.
func spDeclare(name string, alias uint64, x float64) string {
	return spMetric(spNamed(name, spDouble), spAlias(alias), spReal(x))
}

func spChange(alias uint64, x float64) string { return spMetric(spAlias(alias), spReal(x)) }

// spark publishes in the group "plant", stamped with the present time.
func (g *gateway) spark(topic string, parts ...string) {
	g.deliver(mqtt.Message{Topic: "spBv1.0/plant/" + topic, Payload: []byte(spTime(g.wall/1000) + strings.Join(parts, ""))})
}

// commands takes what the core wants to publish on Sparkplug topics.
func (g *gateway) commands() (sent []deltastore.Outgoing) {
	g.Core.SendNotices(func(m deltastore.Outgoing) bool {
		if strings.HasPrefix(m.Topic, "spBv1.0/") {
			sent = append(sent, m)
		}
		return true
	})
	return sent
}
