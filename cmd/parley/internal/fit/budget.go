package fit

import "context"

// searchEvents is the budget of a search, which takes one core about 15 s.
const searchEvents = 25_000_000

// A budget bounds a search by the events that it replays. A timeout would make the result depend on the machine's load.
type budget struct {
	left   int
	floor  int // the present part ends when no more than this is left
	cancel context.CancelFunc
}

// part returns a context that ends once 1/parts of the remaining budget has been spent.
func (b *budget) part(ctx context.Context, parts int) (context.Context, context.CancelFunc) {
	ctx, b.cancel = context.WithCancel(ctx)
	b.floor = b.left - b.left/parts
	return ctx, b.cancel
}

func (b *budget) spend(events int) {
	if b.left -= events; b.left <= b.floor {
		b.cancel()
	}
}
