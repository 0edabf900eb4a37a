//go:build linux

package main

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/crocoedge/crocoedge/hwtest/internal/rig"
	"github.com/crocoedge/crocoedge/internal/row"
)

// tpchQuery is a TPC-H query with the standard's validation parameters. DuckDB runs the same text.
type tpchQuery struct {
	name, text string
	// keys and numbers name its columns.
	keys, numbers string
	// target is in changes a second.
	target float64
}

func tpchQueries(scale float64) []tpchQuery {
	return []tpchQuery{
		{"Q1", `select l_returnflag, l_linestatus, sum(l_quantity) as sum_qty, sum(l_extendedprice) as sum_base_price,
				sum(l_extendedprice * (1 - l_discount)) as sum_disc_price, sum(l_extendedprice * (1 - l_discount) * (1 + l_tax)) as sum_charge,
				avg(l_quantity) as avg_qty, avg(l_extendedprice) as avg_price, avg(l_discount) as avg_disc, count(*) as count_order
			from lineitem where l_shipdate <= date '1998-12-01' - interval '90' day
			group by l_returnflag, l_linestatus order by l_returnflag, l_linestatus`,
			"l_returnflag l_linestatus count_order", "sum_qty sum_base_price sum_disc_price sum_charge avg_qty avg_price avg_disc", 1e6},
		{"Q3", `select l_orderkey, sum(l_extendedprice * (1 - l_discount)) as revenue, o_orderdate, o_shippriority
			from customer, orders, lineitem
			where c_mktsegment = 'BUILDING' and c_custkey = o_custkey and l_orderkey = o_orderkey
				and o_orderdate < date '1995-03-15' and l_shipdate > date '1995-03-15'
			group by l_orderkey, o_orderdate, o_shippriority order by revenue desc, o_orderdate limit 10`,
			"l_orderkey o_orderdate o_shippriority", "revenue", 1e6},
		{"Q6", `select sum(l_extendedprice * l_discount) as revenue from lineitem
			where l_shipdate >= date '1994-01-01' and l_shipdate < date '1994-01-01' + interval '1' year
				and l_discount between 0.06 - 0.01 and 0.06 + 0.01 and l_quantity < 24`,
			"", "revenue", 1e6},
		{"Q11", `select ps_partkey, sum(ps_supplycost * ps_availqty) as value from partsupp, supplier, nation
			where ps_suppkey = s_suppkey and s_nationkey = n_nationkey and n_name = 'GERMANY'
			group by ps_partkey having sum(ps_supplycost * ps_availqty) > (
				select sum(ps_supplycost * ps_availqty) * ` + strconv.FormatFloat(0.0001/scale, 'f', 10, 64) + ` from partsupp, supplier, nation
				where ps_suppkey = s_suppkey and s_nationkey = n_nationkey and n_name = 'GERMANY')
			order by value desc`,
			"ps_partkey", "value", 200_000},
		{"Q17", `select sum(l_extendedprice) / 7.0 as avg_yearly from lineitem, part
			where p_partkey = l_partkey and p_brand = 'Brand#23' and p_container = 'MED BOX'
				and l_quantity < (select 0.2 * avg(l_quantity) from lineitem where l_partkey = p_partkey)`,
			"", "avg_yearly", 200_000},
	}
}

func tpchSchema() (schema string) {
	for _, t := range tpchTables {
		schema += fmt.Sprintf("CREATE TABLE %s (%s);\n", t.name, t.columns)
	}
	return schema
}

// tpchTruth loads the data into DuckDB, with true DECIMALs, and returns a WITH clause that names its tables.
func tpchTruth(b *bench, data *tpchData) string {
	dir, script, with := b.TempDir(), tpchSchema(), []string{}
	var files []*bufio.Writer
	for _, t := range tpchTables {
		path := filepath.Join(dir, t.name)
		file, err := os.Create(path + ".csv")
		rig.Must(b, err)
		defer file.Close()
		files = append(files, bufio.NewWriter(file))
		script += fmt.Sprintf("COPY %[1]s FROM %[2]s (HEADER false); COPY %[1]s TO %[3]s;", t.name, rig.Quote(path+".csv"), rig.Quote(path+".parquet"))
		with = append(with, fmt.Sprintf("%s AS (FROM %s)", t.name, rig.Quote(path+".parquet")))
	}
	var line []byte
	data.contents(func(table int, values []row.Value, _ int64) {
		line = appendCSV(line[:0], values)
		_, _ = files[table].Write(line) // Flush reports it.
	})
	for _, file := range files {
		rig.Must(b, file.Flush())
	}
	rig.DuckDB(b, script)
	return "WITH " + strings.Join(with, ", ")
}

// appendCSV quotes nothing, as no text here holds a comma.
func appendCSV(to []byte, values []row.Value) []byte {
	for _, v := range values {
		to = append(append(to, v.String()...), ',')
	}
	return append(to[:len(to)-1], '\n')
}

// check compares an answer, as DuckDB names it, with DuckDB's own.
func (q tpchQuery) check(b *bench, answer, truth string) {
	keyed := func(rows string) string { return "(SELECT *, 0 AS whole FROM " + rows + ")" }
	rig.SameGroups(b, q.name, strings.Fields("whole "+q.keys), nil, strings.Fields(q.numbers), keyed(answer), keyed("("+truth+" "+q.text+")"))
}
