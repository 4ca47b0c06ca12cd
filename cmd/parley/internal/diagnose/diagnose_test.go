package diagnose

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"example.com/parley/cmd/parley/internal/runner"
	"example.com/parley/report"
	"example.com/parley/session"
)

// reply is a request whose tokens came from first to last milliseconds after it was sent.
func reply(first, last float64) session.Record {
	return session.Record{Status: session.OK, Result: session.Result{Sent: time.Unix(0, 0), TTFTMS: &first, LatencyMS: &last, EndMS: &last}}
}

func failed(kind session.Kind) session.Record {
	return session.Record{Status: session.Failed, Result: session.Result{Sent: time.Unix(0, 0), EndMS: new(30.0), Error: &session.Failure{Kind: kind}}}
}

func show[T any](p *T) string {
	if p == nil {
		return "null"
	}
	return fmt.Sprint(*p)
}

// promptSizes has the lengths of the prompts that a quick server is sent.
var promptSizes = []float64{32, 128, 512, 2048, 8000, 16, 8000, 8000, 16, 8000, 8000, 16, 8000, 8000, 16, 8000, 8000, 16, 8000, 8000}

func TestFitIsWithinFivePercentDespiteJitterAndAStall(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	vary := func(ms float64) float64 { return ms * (0.8 + 0.4*random.Float64()) }
	for trial := range 200 {
		var points []point
		for _, tokens := range promptSizes {
			ms := vary(20)
			for left := tokens; left > 0; left -= 512 { // as the simulator prefills
				ms += vary(0.05 * min(left, 512))
			}
			points = append(points, point{tokens, ms})
		}
		points[random.IntN(len(points))].ms += 1500
		if l := fit(points, 2); !l.significant() || math.Abs(l.slope/0.05-1) > 0.05 {
			t.Fatalf("trial %d: got %+v, want a sure slope of 0.05", trial, l)
		}
	}
}

func TestFitFindsNoSlopeInNoise(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for trial := range 200 {
		var points []point
		for _, tokens := range promptSizes[:3+trial%15] {
			points = append(points, point{tokens, 700 + 1700*random.Float64()})
		}
		if l := fit(points, 400); l.significant() {
			t.Fatalf("trial %d: got %+v from %v", trial, l, points)
		}
	}
}

func TestReadStream(t *testing.T) {
	for _, c := range []struct {
		name                   string
		counted, limit, chunks int
		streamMS               float64
		source, want           string
	}{
		{"a token a chunk", 32, 32, 32, 310, "server", "1 100"},
		{"a last chunk that is not full", 256, 256, 13, 2360, "server", "20 100"},
		{"a tokenizer that overcounts", 45, 32, 32, 310, "tokenizer", "1 100"},
		{"one chunk", 32, 32, 1, 0, "server", "32 null"},
		{"chunks held back by a proxy", 512, 512, 512, 0.4, "server", "1 null"},
	} {
		r, e := reply(100, 100+c.streamMS), new(prober)
		r.OutputTokens, r.MaxTokens, r.Chunks, r.TokenSource, r.FinishReason = &c.counted, &c.limit, &c.chunks, c.source, "length"
		e.readStream(r)
		if got := show(e.TokensPerChunk) + " " + show(e.DecodePerSecond); got != c.want {
			t.Errorf("%s: got tokens a chunk and a second %s, want %s", c.name, got, c.want)
		}
	}
}

// Each reply has 100 tokens of reasoning and 41 of answer, made 10 ms apart.
func TestReadStreamWithReasoning(t *testing.T) {
	for name, c := range map[string]struct {
		chunks   int
		streamMS float64
		itlMS    float64
		want     string
	}{
		"hidden":                 {41, 400, 10, "1 100 416"},
		"summarised":             {51, 500, 10, "1 100 376"},
		"streamed in big chunks": {36, 1370, 1370.0 / 140, "4 100 16"},
	} {
		r, e := reply(100, 100+c.streamMS), &prober{minOutput: 16}
		r.OutputTokens, r.ReasoningTokens, r.Chunks, r.ITLMS = new(141), new(100), &c.chunks, &c.itlMS
		e.readStream(r)
		if got := fmt.Sprintf("%s %s %d", show(e.TokensPerChunk), show(e.DecodePerSecond), e.shortOutput); got != c.want {
			t.Errorf("%s: got tokens a chunk, a second and in a brief reply %s, want %s", name, got, c.want)
		}
	}
}

func TestASlowFirstTokenStillGetsEnoughChunks(t *testing.T) {
	e := &prober{Result: Result{TokensPerChunk: new(16.0), DecodePerSecond: new(100.0)}}
	if got := e.longerStream(reply(2400, 2560), 32); got != 256 {
		t.Errorf("got a reply of %d tokens, want 16 chunks of 16", got)
	}
}

func TestCountParallel(t *testing.T) {
	steady, noisy := &Spread{P10: 20, P90: 21}, &Spread{P10: 800, P90: 2300}
	check := func(want string, alone session.Record, base *Spread, nth func(i int) session.Record) {
		t.Helper()
		var batch []session.Record
		for i := range maxParallel {
			batch = append(batch, nth(i))
		}
		if n, cuts := countParallel(alone, batch, base); show(n)+" "+show(cuts) != want {
			t.Errorf("got %s %s, want %s", show(n), show(cuts), want)
		}
	}
	for slots := 1; slots <= maxParallel; slots++ {
		check(fmt.Sprint(slots, " false"), reply(20, 420), steady, func(i int) session.Record {
			return reply(20+float64(i/slots)*400, 420+float64(i/slots)*400)
		})
		// Replies of one chunk never overlap.
		check(fmt.Sprint(slots, " false"), reply(500, 500), steady, func(i int) session.Record {
			return reply(float64(i/slots+1)*500, float64(i/slots+1)*500)
		})
	}
	// Waiting for the prefill of others is no wait for a slot.
	check("8 false", reply(500, 900), steady, func(i int) session.Record { return reply(float64(i+1)*500, 4400) })
	check("null false", reply(1500, 1550), noisy, func(i int) session.Record { return reply(700+float64(i)*240, 750+float64(i)*240) })
	lastFails := func(kind session.Kind, from int) func(int) session.Record {
		return func(i int) session.Record {
			if i >= from {
				return failed(kind)
			}
			return reply(200, 600)
		}
	}
	check("1 true", reply(20, 420), steady, lastFails(session.KindStreamCut, 1))
	check("null null", reply(20, 420), steady, lastFails(session.KindRateLimited, 5))
	check("null null", reply(20, 420), steady, lastFails(session.KindTimeout, 0))
}

func TestJudgeCache(t *testing.T) {
	for _, c := range []struct {
		followUpMS, noise float64
		cached            *int
		want              string
	}{
		{45, 1, nil, "true timing"},
		{1040, 1, nil, "false timing"},
		{540, 1, nil, "null "},
		{45, 1500, nil, "null "},
		{1040, 1500, new(992), "true server"},
		{1040, 1500, new(3), "false server"},
		{45, 1, new(0), "true timing"},
	} {
		e := &prober{line: line{intercept: 20, slope: 1}, Result: Result{BaseSpread: &Spread{P90: c.noise}}}
		first, next := reply(1020, 1050), reply(c.followUpMS, c.followUpMS+30)
		first.PromptTokens, next.PromptTokens, next.CachedTokens = new(1000), new(1020), c.cached
		e.judgeCache([]followUp{{first, next}})
		if got := show(e.PrefixCache) + " " + e.CacheSource; got != c.want {
			t.Errorf("follow-up of %v ms, noise %v, cached %s: got %q, want %q", c.followUpMS, c.noise, show(c.cached), got, c.want)
		}
	}
}

func TestAnswerNamesTheLargestPart(t *testing.T) {
	for _, c := range []struct {
		base, roundTrip, prefill, perChunk float64
		part, words                        string
	}{
		{1500, 40, 0.02, 12, "server", "1.35 s, is a wait in the server"},
		{160, 0.1, 23, 1, "prefill", "23.00 s, is reading the prompt"},
		{300, 250, 0.05, 1, "network", "250 ms, is the network"},
		{520, 1, 0.05, 50, "chunking", "490 ms, is filling the first chunk"},
	} {
		e := &prober{conn: new(runner.Connection), line: line{intercept: c.base, slope: c.prefill}}
		e.BaseTTFTMS, e.RoundTripMS, e.PrefillMSPerToken = &c.base, &c.roundTrip, &c.prefill
		e.TokensPerChunk, e.DecodePerSecond = &c.perChunk, new(100.0)
		if e.Parts = e.parts(); e.Parts[0].Name != c.part || !strings.Contains(e.answer(), c.words) {
			t.Errorf("got %v and %q, want %s first and %q", e.Parts, e.answer(), c.part, c.words)
		}
		e = &prober{Result: Result{PrefillPerSecond: new(1000 / c.prefill), DecodePerSecond: new(20.0), TokensPerChunk: new(1.0)}}
		e.warnOfSlowness()
		if got, want := len(e.Findings) == 1 && e.Findings[0].Code == "slow_prefill", c.prefill == 23; got != want {
			t.Errorf("%v ms a token: got slow_prefill %t, want %t", c.prefill, got, want)
		}
	}
}

func TestABufferedReplyGivesNoDecodeSpeedAndNoAdviceOnQueues(t *testing.T) {
	r, e := reply(280, 500), &prober{conn: new(runner.Connection)}
	r.OutputTokens, r.Chunks, r.Buffered = new(32), new(32), true
	e.readStream(r)
	e.BaseTTFTMS = new(280.0)
	if e.Parts = e.parts(); e.DecodePerSecond != nil || !strings.Contains(e.answer(), "first token was not seen") {
		t.Errorf("got %s tokens a second and %q", show(e.DecodePerSecond), e.answer())
	}
}

func TestAnUnknownPrefillIsNotCalledQuick(t *testing.T) {
	for atMost, quick := range map[float64]bool{0.01: true, 2: false} {
		e := &prober{conn: new(runner.Connection), Result: Result{BaseTTFTMS: new(50.0), PrefillAtMost: &atMost}}
		if e.Parts = e.parts(); strings.Contains(e.answer(), "That is quick") != quick {
			t.Errorf("at most %v ms a token: got %q", atMost, e.answer())
		}
	}
}

func TestFindingsOfRunsArePassedOnOnce(t *testing.T) {
	e := new(prober)
	e.addRunFindings("stream", []report.Finding{{Code: "short_outputs"}, {Code: "stream_buffered", Message: "Bursts."}})
	e.addRunFindings("hello", []report.Finding{{Code: "stream_buffered"}, {Code: "any_other", Message: "Odd."}})
	if got, want := fmt.Sprint(e.runFindings), "[{stream_buffered In the stream step: Bursts.} {any_other In the hello step: Odd.}]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
