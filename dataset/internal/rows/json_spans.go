package rows

import "bytes"

// cutBytes is the size from which a document of spans is read in parts.
const cutBytes = 8 << 20

// cutSpans takes the start of an object, and looks for the last place between two items of a nested list called
// "spans". That lets an export of traces be of any size. It returns the text up to there as a whole object, and
// rewrites data so that the rest is an object that starts at next. With no such place it returns nil.
func cutSpans(data []byte) (part []byte, next int) {
	type level struct {
		key     []byte // with its quotes; nil for an item of a list
		bracket byte
	}
	var open, openAtCut []level
	var key []byte
	cut := 0
	for i := 0; i < len(data); i++ {
		switch c := data[i]; c {
		case '"':
			start := i
			for i++; i < len(data) && data[i] != '"'; i++ {
				if data[i] == '\\' {
					i++
				}
			}
			key = data[start:min(i+1, len(data))]
		case '{', '[':
			open, key = append(open, level{key, c}), nil
		case '}', ']':
			open, key = open[:max(len(open)-1, 0)], nil
		case ',':
			const shallowest, deepest = 4, 7 // {"data": [{"spans": [ and {"trace": {"resourceSpans": [{"scopeSpans": [{"spans": [
			if n := len(open); shallowest <= n && n <= deepest && open[n-1].bracket == '[' && string(open[n-1].key) == `"spans"` {
				cut, openAtCut = i, append(openAtCut[:0], open...)
			}
			key = nil
		}
	}
	if cut == 0 {
		return nil, 0
	}
	part = bytes.Clone(data[:cut])
	var opening []byte
	for i, l := range openAtCut {
		if l.key != nil {
			opening = append(append(opening, l.key...), ':')
		}
		opening = append(opening, l.bracket)
		part = append(part, openAtCut[len(openAtCut)-1-i].bracket+('}'-'{')) // ']' is as far from '['.
	}
	next = max(cut+1-len(opening), 0)
	copy(data[next:], opening)
	return part, next
}
