package alert

import (
	"container/heap"
	"time"
)

// timer is a place in a queue.
type timer struct {
	deadline time.Duration
	// place is one more than the index, and 0 outside the queue.
	place int
}

func (t *timer) slot() *timer { return t }

// queue is a heap, soonest deadline first.
type queue[T interface{ slot() *timer }] []T

func (q queue[T]) deadline() time.Duration {
	if len(q) == 0 {
		return Never
	}
	return q[0].slot().deadline
}

// set adds or moves an item, or removes it if the deadline is Never.
func (q *queue[T]) set(item T, deadline time.Duration) {
	t := item.slot()
	moved := t.deadline != deadline
	switch t.deadline = deadline; {
	case t.place == 0 && deadline != Never:
		heap.Push(q, item)
	case t.place != 0 && deadline == Never:
		heap.Remove(q, t.place-1)
	case t.place != 0 && moved:
		heap.Fix(q, t.place-1)
	}
}

func (q queue[T]) Len() int           { return len(q) }
func (q queue[T]) Less(i, j int) bool { return q[i].slot().deadline < q[j].slot().deadline }

func (q queue[T]) Swap(i, j int) {
	q[i], q[j] = q[j], q[i]
	q[i].slot().place, q[j].slot().place = i+1, j+1
}

func (q *queue[T]) Push(x any) {
	*q = append(*q, x.(T))
	x.(T).slot().place = len(*q)
}

func (q *queue[T]) Pop() any {
	var none T
	last := (*q)[len(*q)-1]
	(*q)[len(*q)-1], *q = none, (*q)[:len(*q)-1]
	last.slot().place = 0
	return last
}
