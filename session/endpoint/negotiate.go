package endpoint

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"example.com/parley/session"
)

const (
	probeOutput = 16 // tokens: well above the reply that a probe asks for, yet quick on a slow server
	briefOutput = 2  // for probes whose reply does not matter
	retryPause  = 500 * time.Millisecond
)

// negotiate offers the server every optional field, and settles the target's dialect on those that
// it takes. It returns the reply to the bare opening in that dialect.
func (p *prober) negotiate(ctx context.Context) (*reply, error) {
	c, d := p.client, &p.target.dialect
	force := !c.config.NoForceOutput && canForce(c.extra)
	*d = c.firstDialect()
	d.ignoreEOS, d.minTokens, d.streamOptions = force, force, d.streamOptions && !c.config.NoStreaming
	var unlimited *reply // a reply that ignored the first limit field
	switched, retried := len(c.api.traits().limitFields) == 1, false
	for {
		x := p.send(ctx, "", options{stream: !c.config.NoStreaming, output: probeOutput, force: true})
		ignored := p.ignoresLimit(x)
		switch {
		case ignored && !switched && p.left > 0:
			unlimited, switched = &x.reply, true
			p.switchLimitField()
		case x.failure == nil && !ignored:
			return &x.reply, nil
		case unlimited != nil: // the other field is no better
			d.limitField = c.firstDialect().limitField
			fallthrough
		case ignored:
			d.ignoreEOS, d.minTokens = false, false // nothing would end a reply
			p.note("ignores the limit on output tokens, so replies may be longer than asked for")
			return cmp.Or(unlimited, &x.reply), nil
		case p.left > 0 && d.refusedBy(x.failure, retried) && p.concede(x.failure.Message, &switched):
		case p.left > 0 && !retried && passing(x.failure):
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
	case r.overran():
		return true
	case x.failure != nil:
		return false
	case r.usage.output > 0:
		return r.usage.output > probeOutput+2
	}
	return r.finish != "length" && r.count(p.client.count).total > 2*probeOutput
}

// refusedBy reports whether f may be a refusal of one of d's fields. Some servers refuse with a 500 or inside a 200.
// That counts if it names a field, or if it comes inside a 200 although the request was retried.
func (d dialect) refusedBy(f *session.Failure, retried bool) bool {
	if f.Kind == session.KindServerError {
		return d.without(f.Message) != d || strings.Contains(f.Message, d.limitField) || retried && f.HTTPStatus == 0
	}
	return f.Kind == session.KindHTTP && (f.HTTPStatus == http.StatusBadRequest || f.HTTPStatus == http.StatusUnprocessableEntity)
}

// without returns d less the optional fields that a message names.
func (d dialect) without(message string) dialect {
	d.ignoreEOS = d.ignoreEOS && !strings.Contains(message, "ignore_eos")
	d.minTokens = d.minTokens && !strings.Contains(message, "min_tokens")
	d.streamOptions = d.streamOptions && !strings.Contains(message, "stream_options") && !strings.Contains(message, "include_usage")
	d.cacheControl = d.cacheControl && !strings.Contains(message, "cache_control")
	d.listPrompt = d.listPrompt && !strings.Contains(message, "prompt")
	return d
}

// passing reports whether the same request may well succeed in a moment.
func passing(f *session.Failure) bool {
	return f.Kind == session.KindRateLimited || f.Kind == session.KindServerError || f.Kind == session.KindStreamCut
}

// concede gives up the fields that a refusal names or, if it names none, the least standard ones left.
// It reports false if there is nothing to give up.
func (p *prober) concede(message string, switched *bool) bool {
	d := &p.target.dialect
	before := *d
	*d = d.without(message)
	limitNamed := !*switched && strings.Contains(message, d.limitField)
	switch {
	case *d != before:
	case !limitNamed && (d.ignoreEOS || d.minTokens):
		d.ignoreEOS, d.minTokens = false, false
	case !limitNamed && d.streamOptions:
		d.streamOptions = false
	case !limitNamed && (d.cacheControl || d.listPrompt):
		d.cacheControl, d.listPrompt = false, false
	case !*switched:
		*switched = true
		p.switchLimitField()
	}
	return *d != before
}

func (p *prober) switchLimitField() {
	names, d := p.client.api.traits().limitFields, &p.target.dialect
	d.limitField = names[(slices.Index(names, d.limitField)+1)%len(names)]
}

// forces reports whether r, the reply to a request for one word, was made to run to its limit.
func (p *prober) forces(r *reply) bool {
	c, d := p.client, p.target.dialect
	asked := d.ignoreEOS || d.minTokens || present(c.extra.get("ignore_eos"))
	forced := asked && (r.finish == "length" || r.usage.output >= probeOutput)
	if !forced && r.usage.output <= probeOutput && !r.overran() && !c.config.NoForceOutput && canForce(c.extra) {
		p.note("cannot be made to reach an output length, so replies may be shorter than asked for")
	}
	return forced
}
