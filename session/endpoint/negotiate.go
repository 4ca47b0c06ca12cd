package endpoint

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"example.com/parley/internal/llmapi"
	"example.com/parley/session"
)

const (
	probeOutput = 16 // tokens: well above the reply that a probe asks for, yet quick on a slow server
	shortOutput = 2  // for probes whose reply does not matter
	retryPause  = 500 * time.Millisecond
)

// negotiate offers the server every optional field, and settles the target's dialect on those that
// it takes. It returns the reply to the bare opening in that dialect.
func (p *prober) negotiate(ctx context.Context) (*llmapi.Reply, error) {
	c, d := p.client, &p.target.dialect
	force := !c.config.NoForceOutput && llmapi.CanForce(c.extra)
	*d = c.api.DefaultDialect(c.extra)
	d.IgnoreEOS, d.MinTokens, d.StreamOptions = force, force, d.StreamOptions && !c.config.NoStreaming
	var unlimited *llmapi.Reply // a reply that ignored the first limit field
	switched, retried := len(c.api.LimitFields) == 1, false
	for {
		x := p.send(ctx, "", llmapi.Options{Stream: !c.config.NoStreaming, Output: probeOutput, Force: true})
		ignored := p.ignoresLimit(x)
		switch {
		case ignored && !switched && p.requestsLeft > 0:
			unlimited, switched = &x.reply, true
			p.switchLimitField()
		case x.failure == nil && !ignored:
			return &x.reply, nil
		case unlimited != nil: // the other field is no better
			d.LimitField = c.api.DefaultDialect(c.extra).LimitField
			fallthrough
		case ignored:
			d.IgnoreEOS, d.MinTokens = false, false // nothing would end a reply
			p.note("ignores the limit on output tokens, so replies may be longer than asked for")
			return cmp.Or(unlimited, &x.reply), nil
		case p.requestsLeft > 0 && refusesField(*d, x.failure, retried) && p.dropFields(x.failure.Message, &switched):
		case p.requestsLeft > 0 && !retried && isTransient(x.failure):
			retried = true
			select {
			case <-ctx.Done():
			case <-time.After(retryPause):
			}
		default:
			return nil, p.explain(x.failure, c.config.Models[0])
		}
	}
}

// ignoresLimit allows for servers that count a token or two beyond the limit.
func (p *prober) ignoresLimit(x *exchange) bool {
	r := &x.reply
	switch {
	case r.Overran():
		return true
	case x.failure != nil:
		return false
	case r.Usage.Output > 0:
		return r.Usage.Output > probeOutput+2
	}
	return r.Finish != "length" && r.Count(p.client.count).Total > 2*probeOutput
}

// refusesField reports whether f may be a refusal of one of d's fields. Some servers refuse with a 500 or inside a 200.
// That counts if it names a field, or if it comes inside a 200 although the request was retried.
func refusesField(d llmapi.Dialect, f *session.Failure, retried bool) bool {
	if f.Kind == session.KindServerError {
		return d.Without(f.Message) != d || strings.Contains(f.Message, d.LimitField) || retried && f.HTTPStatus == 0
	}
	return f.Kind == session.KindHTTP && (f.HTTPStatus == http.StatusBadRequest || f.HTTPStatus == http.StatusUnprocessableEntity)
}

// isTransient reports whether the same request may well succeed in a moment.
func isTransient(f *session.Failure) bool {
	return f.Kind == session.KindRateLimited || f.Kind == session.KindServerError || f.Kind == session.KindStreamCut
}

// dropFields gives up the fields that a refusal names or, if it names none, the least standard ones left.
// It reports false if there is nothing to give up.
func (p *prober) dropFields(message string, switched *bool) bool {
	d := &p.target.dialect
	before := *d
	*d = d.Without(message)
	limitNamed := !*switched && strings.Contains(message, d.LimitField)
	switch {
	case *d != before:
	case !limitNamed && (d.IgnoreEOS || d.MinTokens):
		d.IgnoreEOS, d.MinTokens = false, false
	case !limitNamed && d.StreamOptions:
		d.StreamOptions = false
	case !limitNamed && (d.CacheControl || d.ListPrompt):
		d.CacheControl, d.ListPrompt = false, false
	case !*switched:
		*switched = true
		p.switchLimitField()
	}
	return *d != before
}

func (p *prober) switchLimitField() {
	names, d := p.client.api.LimitFields, &p.target.dialect
	d.LimitField = names[(slices.Index(names, d.LimitField)+1)%len(names)]
}

// forcesOutput reports whether r, the reply to a request for one word, was made to run to its limit.
func (p *prober) forcesOutput(r *llmapi.Reply) bool {
	c, d := p.client, p.target.dialect
	asked := d.IgnoreEOS || d.MinTokens || llmapi.Present(c.extra.Get("ignore_eos"))
	forced := asked && (r.Finish == "length" || r.Usage.Output >= probeOutput)
	if !forced && r.Usage.Output <= probeOutput && !r.Overran() && !c.config.NoForceOutput && llmapi.CanForce(c.extra) {
		p.note("cannot be made to reach an output length, so replies may be shorter than asked for")
	}
	return forced
}
