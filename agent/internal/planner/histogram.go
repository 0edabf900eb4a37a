package planner

import (
	"math"
	"math/bits"
)

const (
	bucketBits = 6
	buckets    = 1 << bucketBits
)

// Histogram is a synopsis of keys in 320 bytes: the rows in each bucket of their hashes, and a
// HyperLogLog of the same buckets, which counts distinct keys to about 13%. A nil one is empty.
type Histogram struct {
	rows  [buckets]float32
	ranks [buckets]uint8
}

// Add counts so many rows with a key.
func (h *Histogram) Add(key []byte, rows float64) {
	hash := uint64(14695981039346656037) // FNV-1a, then a mixer, as its high bits follow the last byte poorly
	for _, b := range key {
		hash = (hash ^ uint64(b)) * 1099511628211
	}
	hash = (hash ^ hash>>32) * 0x9e3779b97f4a7c15
	hash = (hash ^ hash>>29) * 0xbf58476d1ce4e5b9
	at := hash >> (64 - bucketBits)
	h.rows[at] += float32(rows)
	h.ranks[at] = max(h.ranks[at], uint8(bits.LeadingZeros64(hash<<bucketBits|1)+1))
}

// Rows is the number of rows counted.
func (h *Histogram) Rows() (rows float64) {
	if h == nil {
		return 0
	}
	for _, n := range h.rows {
		rows += float64(n)
	}
	return rows
}

// keysPerBucket is the number of distinct keys in a bucket that has any.
func (h *Histogram) keysPerBucket() float64 {
	var empty, sum float64
	for _, rank := range h.ranks {
		if sum += math.Ldexp(1, -int(rank)); rank == 0 {
			empty++
		}
	}
	distinct := 0.709 * buckets * buckets / sum
	if distinct <= 2.5*buckets && empty > 0 {
		distinct = buckets * math.Log(buckets/empty)
	}
	return max(1, distinct/max(1, buckets-empty))
}

// Touched is the number of groups that n more such rows should fall in:
//
//	Σ over buckets of G·(1 − (1 − share/G)ⁿ), for G keys in a bucket that has that share of the rows
func (h *Histogram) Touched(n float64) (groups float64) {
	total, keys := h.Rows(), h.keysPerBucket()
	for _, rows := range h.rows {
		if rows > 0 {
			groups += touched(keys, float64(rows)/total, n)
		}
	}
	return groups
}

func touched(groups, share, n float64) float64 {
	return groups * (1 - math.Pow(max(0, 1-share/groups), n))
}

// Matches is the number of other's rows that one of h's should pair with: the
// size of their join, Σ over buckets of nA·nB / distinct keys, over h's rows.
func (h *Histogram) Matches(other *Histogram) (pairs float64) {
	for i, rows := range h.rows {
		pairs += float64(rows) * float64(other.rows[i])
	}
	return pairs / max(h.keysPerBucket(), other.keysPerBucket()) / max(1, h.Rows())
}
