package schedule

import (
	"container/heap"
	"time"
)

// timeQueue returns its values in order of time, and those of equal times in the order that they came.
type timeQueue[T any] struct {
	entries[T]
	pushed uint64
}

func (q *timeQueue[T]) push(at time.Duration, value T) {
	q.pushed++
	q.entries = append(q.entries, entry[T]{at, q.pushed, value})
	heap.Fix(&q.entries, len(q.entries)-1) // heap.Push would allocate.
}

func (q *timeQueue[T]) pop() T {
	value := q.entries[0].value
	heap.Pop(&q.entries)
	return value
}

func (q *timeQueue[T]) earliest() time.Duration {
	if len(q.entries) == 0 {
		return Never
	}
	return q.entries[0].at
}

type entry[T any] struct {
	at    time.Duration
	order uint64
	value T
}

// entries is a heap.Interface that only timeQueue fills and reads.
type entries[T any] []entry[T]

func (e entries[T]) Len() int      { return len(e) }
func (e entries[T]) Swap(i, j int) { e[i], e[j] = e[j], e[i] }

func (e entries[T]) Less(i, j int) bool {
	return e[i].at < e[j].at || e[i].at == e[j].at && e[i].order < e[j].order
}

func (e *entries[T]) Push(x any) { *e = append(*e, x.(entry[T])) }

func (e *entries[T]) Pop() any {
	last := len(*e) - 1
	(*e)[last] = entry[T]{}
	*e = (*e)[:last]
	return nil
}
