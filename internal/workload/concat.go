package workload

import "example.com/parley/dataset"

// Concat returns the sessions of first and then those of second.
func Concat(first, second dataset.Source) dataset.Source { return concat{first, second} }

type concat struct{ first, second dataset.Source }

func (c concat) Len() int { return c.first.Len() + c.second.Len() }

func (c concat) At(i int) dataset.Session {
	if n := c.first.Len(); i >= n {
		return c.second.At(i - n)
	}
	return c.first.At(i)
}
