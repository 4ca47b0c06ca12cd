package main

import "example.com/parley/cmd/parley/internal/heap"

var collectOften, isHeapLarge = heap.LimitGarbage, heap.IsLarge
