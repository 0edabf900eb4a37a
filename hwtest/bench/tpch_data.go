//go:build linux

package main

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/crocoedge/crocoedge/internal/row"
)

// tpchTable is one of the TPC-H tables that the five queries read. Its first keys columns are the primary key.
type tpchTable struct {
	name, columns string
	keys          int
}

var tpchTables = []tpchTable{
	{"nation", `n_nationkey INTEGER, n_name CHAR(25), n_regionkey INTEGER, n_comment VARCHAR(152)`, 1},
	{"supplier", `s_suppkey INTEGER, s_name CHAR(25), s_address VARCHAR(40), s_nationkey INTEGER, s_phone CHAR(15),
		s_acctbal DECIMAL(15,2), s_comment VARCHAR(101)`, 1},
	{"part", `p_partkey INTEGER, p_name VARCHAR(55), p_mfgr CHAR(25), p_brand CHAR(10), p_type VARCHAR(25), p_size INTEGER,
		p_container CHAR(10), p_retailprice DECIMAL(15,2), p_comment VARCHAR(23)`, 1},
	{"partsupp", `ps_partkey INTEGER, ps_suppkey INTEGER, ps_availqty INTEGER, ps_supplycost DECIMAL(15,2), ps_comment VARCHAR(199)`, 2},
	{"customer", `c_custkey INTEGER, c_name VARCHAR(25), c_address VARCHAR(40), c_nationkey INTEGER, c_phone CHAR(15),
		c_acctbal DECIMAL(15,2), c_mktsegment CHAR(10), c_comment VARCHAR(117)`, 1},
	{"orders", `o_orderkey INTEGER, o_custkey INTEGER, o_orderstatus CHAR(1), o_totalprice DECIMAL(15,2), o_orderdate DATE,
		o_orderpriority CHAR(15), o_clerk CHAR(15), o_shippriority INTEGER, o_comment VARCHAR(79)`, 1},
	{"lineitem", `l_orderkey INTEGER, l_linenumber INTEGER, l_partkey INTEGER, l_suppkey INTEGER, l_quantity DECIMAL(15,2),
		l_extendedprice DECIMAL(15,2), l_discount DECIMAL(15,2), l_tax DECIMAL(15,2), l_returnflag CHAR(1), l_linestatus CHAR(1),
		l_shipdate DATE, l_commitdate DATE, l_receiptdate DATE, l_shipinstruct CHAR(25), l_shipmode CHAR(10), l_comment VARCHAR(44)`, 2},
}

// These are places in tpchTables.
const (
	nation = iota
	supplier
	part
	partsupp
	customer
	orders
	lineitem
)

var (
	tpchNations = strings.Split("ALGERIA,ARGENTINA,BRAZIL,CANADA,EGYPT,ETHIOPIA,FRANCE,GERMANY,INDIA,INDONESIA,IRAN,IRAQ,JAPAN,JORDAN,"+
		"KENYA,MOROCCO,MOZAMBIQUE,PERU,CHINA,ROMANIA,SAUDI ARABIA,VIETNAM,RUSSIA,UNITED KINGDOM,UNITED STATES", ",")
	tpchFiller           = strings.Repeat("words that no query reads but which take up room ", 6)
	tpchStart, tpchNow   = daysOf(1992, time.January, 1), daysOf(1995, time.June, 17)
	tpchLastOrder        = daysOf(1998, time.August, 2)
	tpchRowsAtScaleOfOne = [...]float64{supplier: 10_000, part: 200_000, partsupp: 800_000, customer: 150_000, orders: 1_500_000}
)

func daysOf(year int, month time.Month, day int) int64 {
	return time.Date(year, month, day, 0, 0, 0, 0, time.UTC).Unix() * row.Second / row.Day
}

// tpchSink takes a row, which is valid during the call.
type tpchSink func(table int, values []row.Value, weight int64)

// tpchData has TPC-H's sizes, keys and distributions. A row follows from its place and its serial
// number, so only those are kept, and a row is made again to be deleted. An order stands for its lines too.
type tpchData struct {
	serials [orders + 1][]int64 // with 0 for a row that is away
	issued  int64
	history *rand.Rand

	seed   *rand.PCG
	rng    *rand.Rand
	values []row.Value
}

func newTPCHData(scale float64) *tpchData {
	d := &tpchData{history: rand.New(rand.NewPCG(1, 2)), seed: new(rand.PCG)}
	d.rng = rand.New(d.seed)
	for table, rows := range tpchRowsAtScaleOfOne {
		for range max(int(rows*scale), len(tpchNations)) {
			d.issued++
			d.serials[table] = append(d.serials[table], d.issued)
		}
	}
	return d
}

// contents sends every row.
func (d *tpchData) contents(to tpchSink) {
	for table, serials := range d.serials {
		for place := range serials {
			d.send(table, place, 1, to)
		}
	}
}

// change deletes rows and inserts others, each table in proportion to its size, but for the nations.
// As in TPC-H's refresh functions, an order goes with its lines and one with a new key comes. Other keys come back
// with new values, but some batches later, so that the two changes cannot be netted.
func (d *tpchData) change(times int, to tpchSink) {
	const lag = 2000
	var vacant [][2]int
	for step := range times + lag {
		if step < times {
			table, place := d.anyRow()
			d.send(table, place, -1, to)
			d.serials[table][place], vacant = 0, append(vacant, [2]int{table, place})
		}
		if step >= lag {
			table, place := vacant[step-lag][0], vacant[step-lag][1]
			d.issued++
			d.serials[table][place] = d.issued
			d.send(table, place, 1, to)
		}
	}
}

func (d *tpchData) anyRow() (table, place int) {
	total := 0
	for _, serials := range d.serials[supplier:] {
		total += len(serials)
	}
	for {
		for table, place = supplier, d.history.IntN(total); place >= len(d.serials[table]); table++ {
			place -= len(d.serials[table])
		}
		if d.serials[table][place] != 0 {
			return table, place
		}
	}
}

func (d *tpchData) send(table, place int, weight int64, to tpchSink) {
	serial, key := d.serials[table][place], int64(place+1)
	d.seed.Seed(uint64(serial), 7)
	emit := func(table int, values ...row.Value) {
		d.values = append(d.values[:0], values...)
		to(table, d.values, weight)
	}
	switch table {
	case nation:
		emit(table, row.IntValue(key-1), row.TextValue(tpchNations[place]), d.whole(0, 4), d.words(31, 114))
	case supplier:
		emit(table, row.IntValue(key), d.words(18, 18), d.words(10, 40), d.whole(0, 24), d.words(15, 15), d.cents(-99_999, 999_999), d.words(25, 100))
	case part:
		brand := fmt.Sprint("Brand#", 10*d.between(1, 5)+d.between(1, 5))
		container := d.oneOf("SM", "LG", "MED", "JUMBO", "WRAP").S + " " + d.oneOf("CASE", "BOX", "BAG", "JAR", "PKG", "PACK", "CAN", "DRUM").S
		emit(table, row.IntValue(key), d.words(25, 45), d.words(14, 14), row.TextValue(brand), d.words(16, 25), d.whole(1, 50),
			row.TextValue(container), row.FloatValue(float64(retailCents(key))/100), d.words(5, 22))
	case partsupp:
		partKey := int64(place/4 + 1)
		emit(table, row.IntValue(partKey), d.supplierOf(partKey, key%4), d.whole(1, 9999), d.cents(100, 100_000), d.words(49, 198))
	case customer:
		emit(table, row.IntValue(key), d.words(18, 18), d.words(10, 40), d.whole(0, 24), d.words(15, 15), d.cents(-99_999, 999_999),
			d.oneOf("AUTOMOBILE", "BUILDING", "FURNITURE", "MACHINERY", "HOUSEHOLD"), d.words(29, 116))
	case orders:
		buyer := 3*d.between(0, int64(len(d.serials[customer]))/3-1) + d.between(1, 2) // A third of the customers never order.
		day := d.between(tpchStart, tpchLastOrder)
		emit(table, row.IntValue(serial), row.IntValue(buyer), d.oneOf("F", "O"), d.cents(90_000, 50_000_000), row.DateValue(day),
			d.oneOf("1-URGENT", "2-HIGH", "3-MEDIUM", "4-NOT SPECIFIED", "5-LOW"), d.words(15, 15), row.IntValue(0), d.words(19, 78))
		for line := range d.between(1, 7) {
			to(lineitem, d.line(serial, line+1, day), weight)
		}
	}
}

func (d *tpchData) line(order, number, ordered int64) []row.Value {
	partKey, quantity := d.between(1, int64(len(d.serials[part]))), d.between(1, 50)
	shipped := ordered + d.between(1, 121)
	received, flag, status := shipped+d.between(1, 30), d.oneOf("R", "A"), "F"
	if received > tpchNow {
		flag = row.TextValue("N")
	}
	if shipped > tpchNow {
		status = "O"
	}
	d.values = append(d.values[:0], row.IntValue(order), row.IntValue(number), row.IntValue(partKey), d.supplierOf(partKey, d.between(0, 3)),
		row.FloatValue(float64(quantity)), row.FloatValue(float64(quantity*retailCents(partKey))/100), d.cents(0, 10), d.cents(0, 8),
		flag, row.TextValue(status), row.DateValue(shipped), row.DateValue(ordered+d.between(30, 90)), row.DateValue(received),
		d.oneOf("DELIVER IN PERSON", "COLLECT COD", "NONE", "TAKE BACK RETURN"), d.oneOf("REG AIR", "AIR", "RAIL", "SHIP", "TRUCK", "MAIL", "FOB"), d.words(10, 43))
	return d.values
}

func retailCents(partKey int64) int64 { return 90_000 + partKey/10%20_001 + 100*(partKey%1000) }

// supplierOf returns the nth of a part's four suppliers.
func (d *tpchData) supplierOf(partKey, nth int64) row.Value {
	suppliers := int64(len(d.serials[supplier]))
	return row.IntValue((partKey+nth*(suppliers/4+(partKey-1)/suppliers))%suppliers + 1)
}

func (d *tpchData) between(low, high int64) int64   { return low + d.rng.Int64N(high-low+1) }
func (d *tpchData) whole(low, high int64) row.Value { return row.IntValue(d.between(low, high)) }

func (d *tpchData) cents(low, high int64) row.Value {
	return row.FloatValue(float64(d.between(low, high)) / 100)
}

func (d *tpchData) oneOf(texts ...string) row.Value {
	return row.TextValue(texts[d.rng.IntN(len(texts))])
}

func (d *tpchData) words(shortest, longest int64) row.Value {
	return row.TextValue(tpchFiller[d.between(0, 48):][:d.between(shortest, longest)])
}
