package index

// Queue lists the committed rows of all groups by one integer column, least first.
type Queue struct {
	rows   *Rows
	column int
	// heap may have entries for rows that are gone. They are dropped when they surface, or outnumber the rows.
	heap []queued
}

type queued struct {
	value int64
	id    int32
}

// NewQueue returns an empty queue.
func NewQueue(rows *Rows, column int) *Queue { return &Queue{rows: rows, column: column} }

// Push adds a row that has just been committed.
func (q *Queue) Push(id int32) {
	if len(q.heap) <= 2*q.rows.Len()+64 {
		q.push(id)
		return
	}
	q.heap = q.heap[:0]
	for id := range q.rows.IDs() {
		if q.rows.Weight(id) > 0 {
			q.push(id)
		}
	}
}

func (q *Queue) push(id int32) {
	q.heap = append(q.heap, queued{q.rows.Cols[q.column].Ints[id], id})
	for at := len(q.heap) - 1; at > 0 && q.heap[at].value < q.heap[(at-1)/2].value; at = (at - 1) / 2 {
		q.heap[at], q.heap[(at-1)/2] = q.heap[(at-1)/2], q.heap[at]
	}
}

// Least returns the first row and its value, or None.
func (q *Queue) Least() (id int32, value int64) {
	for ; len(q.heap) > 0; q.Pop() {
		if top := q.heap[0]; q.rows.Weight(top.id) > 0 && q.rows.Cols[q.column].Ints[top.id] == top.value {
			return top.id, top.value
		}
	}
	return None, 0
}

// Pop drops the row that Least has just returned from the queue.
func (q *Queue) Pop() {
	last := len(q.heap) - 1
	q.heap[0], q.heap = q.heap[last], q.heap[:last]
	for at, child := 0, 1; child < last; at, child = child, 2*child+1 {
		if child+1 < last && q.heap[child+1].value < q.heap[child].value {
			child++
		}
		if q.heap[at].value <= q.heap[child].value {
			return
		}
		q.heap[at], q.heap[child] = q.heap[child], q.heap[at]
	}
}

// Bytes estimates the memory in use. A nil queue has none.
func (q *Queue) Bytes() int64 {
	if q == nil {
		return 0
	}
	return 16 * int64(cap(q.heap))
}
