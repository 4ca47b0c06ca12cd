package llmapi

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"time"

	"example.com/parley/internal/sse"
)

// maxPartial limits the bytes of an event that do not parse yet, since each further line means parsing them all again.
const maxPartial = 64 << 10

// stream turns server-sent events into a reply. A data line counts as soon as it is whole JSON:
// the blank line that should follow may come late or never.
type stream struct {
	reply   *Reply
	decoder decoder
	arrived func() time.Time

	partial      []byte // data that is no frame yet, and may go on in the next line
	partialErr   error
	errorEvent   bool
	skipped      int    // bytes of keep-alive data in this event
	firstSkipped string // the first line that was skipped for holding no frame
	done         bool
}

func (s *stream) read(lines *sse.Reader) (f *Failure) {
	err := lines.Each(func(line []byte) bool {
		f = s.line(line)
		return f == nil && !s.done
	})
	if f != nil {
		return f
	}
	return s.end(err)
}

func (s *stream) line(line []byte) *Failure {
	if len(line) == 0 {
		s.errorEvent, s.skipped = false, 0
		return s.malformed()
	}
	switch name, value := sse.Field(line); string(name) {
	case "data":
		return s.data(value)
	case "event":
		s.errorEvent = string(value) == "error"
	case "error": // older llama.cpp
		return inBandFailure(value)
	case "", "id", "retry":
	default:
		s.skip(line)
	}
	return nil
}

func (s *stream) skip(line []byte) {
	if s.firstSkipped == "" {
		s.firstSkipped = string(line)
	}
}

// isKeepAlive reports whether data that does not parse is filler, such as a date or a comment, and not part of a frame.
func isKeepAlive(data []byte) bool {
	return data[0] == ':' || !bytes.ContainsAny(data, `{}"`) || data[0] == '"' && json.Valid(data)
}

func (s *stream) data(value []byte) *Failure {
	switch {
	case s.errorEvent:
		return inBandFailure(value)
	case len(value) == 0:
		return nil
	case string(value) == "[DONE]":
		s.done, s.reply.Ended = true, s.arrived()
		return s.malformed()
	}
	continued := len(s.partial) > 0
	if continued {
		value = append(append(s.partial, '\n'), value...)
	}
	d, err := s.decoder.decode(value)
	if err != nil && !continued && isKeepAlive(value) && s.skipped < maxPartial {
		s.skipped += len(value)
		s.skip(value)
		return nil
	}
	if err != nil {
		s.partial, s.partialErr = append(s.partial[:0], value...), err
		if continued && len(s.partial) > maxPartial {
			return s.malformed()
		}
		return nil
	}
	s.partial, s.done = s.partial[:0], d.last
	return s.reply.add(d, s.arrived())
}

// malformed returns a failure if an event ends with data that is no frame.
func (s *stream) malformed() *Failure {
	if len(s.partial) == 0 {
		return nil
	}
	return fail(kindBadResponse, "a frame of the reply is malformed (%v): %s", s.partialErr, s.partial)
}

// end checks a stream that ended with err, or with its last frame. Only a finish reason shows that a
// reply is whole: there are servers that send [DONE] after cutting one, and servers that never do.
func (s *stream) end(err error) *Failure {
	switch {
	case errors.Is(err, sse.ErrTooLong):
		return ReadFailure(err)
	case s.reply.Finish != "":
		if !s.done {
			s.reply.Ended = time.Now() // Only now is it certain that no more frames will come.
		}
		return nil
	case s.reply.frames == 0 && s.firstSkipped != "":
		return fail(kindBadResponse, "the reply is neither JSON nor a stream of JSON events: %s", s.firstSkipped)
	case s.done || errors.Is(err, io.EOF):
		return fail(kindStreamCut, "the stream ended without a finish reason")
	}
	return ReadFailure(err)
}
