package wire

import (
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestShortCutsAgreeWithTheFrame(t *testing.T) {
	r, applied := rand.New(rand.NewPCG(1, 2)), 0
	seeds := []string{
		"876176" + "20" + "1903e8" + "01" + "fb4045e00000000000" + "04" + "49" + "0302" + "18d7" + "20" + "01" + "4102" + "24",
		"876176" + "6161" + "6162" + "00" + "f6" + "08" + "49" + "0301" + "4401610162" + "40" + "02",
		"876176" + "f94d60" + "f94d90" + "00" + "f6" + "01" + "f6",
	}
	describe := func(c *Column) string {
		return fmt.Sprintf("%q %d %d %x %d", c.Name, c.Nulls, c.Encoding, c.Data, c.Start)
	}
	for range 30_000 {
		data, _ := hex.DecodeString(seeds[r.IntN(len(seeds))])
		for range r.IntN(3) {
			data[r.IntN(len(data))] = byte(r.IntN(256))
		}
		data = slices.Clip(data[:len(data)-r.IntN(8)/7*r.IntN(len(data))])
		fast, quick := frame{data: data}, Block{Count: 3, Columns: make([]Column, 0, 1)}
		if !fast.usualColumn(&quick) {
			continue
		}
		slow, careful := frame{data: data}, Block{Count: 3}
		if slow.column(&careful); slow.err != nil || slow.pos != fast.pos || !careful.Delivers(&quick) ||
			careful.SummaryOnly != quick.SummaryOnly || describe(&careful.Columns[0]) != describe(&quick.Columns[0]) {
			t.Fatalf("%x: got %+v, want %+v, %v", data, quick, careful, slow.err)
		}
		var got, want Packed
		if c := &quick.Columns[0]; got.openUsual(c, 3) {
			if applied++; want.openAny(c, 3) != nil || fmt.Sprint(got) != fmt.Sprint(want) {
				t.Fatalf("%x: got %+v, want %+v", data, got, want)
			}
		}
	}
	if applied < 5000 {
		t.Errorf("the short cuts applied only %d times", applied)
	}
}

func TestUsualHeaderAgreesWithTheFrame(t *testing.T) {
	r, applied := rand.New(rand.NewPCG(1, 2)), 0
	for range 30_000 {
		seed, _ := hex.DecodeString("d9d9f786626362" + "01" + "1b9e3779b97f4a7c15" + "1818" + "1a000186a0" + "9809")
		data := append(seed, make([]byte, len(window{}))...)
		for range r.IntN(3) {
			data[r.IntN(len(seed))] ^= byte(1 << r.IntN(8))
		}
		var quick, careful Block
		fast, slow := frame{data: data}, frame{data: data}
		fields, columns, ok := fast.usualHeader(&quick)
		if !ok {
			continue
		}
		wantFields, wantColumns := slow.header(&careful)
		if applied++; slow.err != nil || slow.pos != fast.pos || !careful.Delivers(&quick) || fields.Left != wantFields.Left || columns.Left != wantColumns.Left {
			t.Fatalf("%x: got %+v, want %+v, %v", data[:len(seed)], quick, careful, slow.err)
		}
	}
	if applied < 5000 {
		t.Errorf("the short cut applied only %d times", applied)
	}
}
