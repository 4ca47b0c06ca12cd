package endpoint

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"time"

	"example.com/parley/internal/sse"
	"example.com/parley/session"
)

// maxPartial is the most bytes of an event that may be no frame yet: each further line means parsing it all again.
const maxPartial = 64 << 10

// stream turns server-sent events into a reply. A data line counts as soon as it is whole JSON:
// the blank line that should follow may come late or never.
type stream struct {
	reply   *reply
	decoder decoder
	arrived func() time.Time

	partial    []byte // data that is no frame yet, and may go on in the next line
	partialErr error
	errorEvent bool
	skipped    int    // bytes of keep-alive data in this event
	stray      string // the first line that was skipped for holding no frame
	done       bool
}

func (s *stream) read(lines *sse.Reader) (f *session.Failure) {
	err := lines.Each(func(line []byte) bool {
		f = s.line(line)
		return f == nil && !s.done
	})
	if f != nil {
		return f
	}
	return s.verdict(err)
}

func (s *stream) line(line []byte) *session.Failure {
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
		return reported(value)
	case "", "id", "retry":
	default:
		s.skip(line)
	}
	return nil
}

func (s *stream) skip(line []byte) {
	if s.stray == "" {
		s.stray = string(line)
	}
}

// keepAlive reports whether data that is no frame cannot be a piece of one either, such as a date or a comment.
func keepAlive(data []byte) bool {
	return data[0] == ':' || !bytes.ContainsAny(data, `{}"`) || data[0] == '"' && json.Valid(data)
}

func (s *stream) data(value []byte) *session.Failure {
	switch {
	case s.errorEvent:
		return reported(value)
	case len(value) == 0:
		return nil
	case string(value) == "[DONE]":
		s.done, s.reply.ended = true, s.arrived()
		return s.malformed()
	}
	continued := len(s.partial) > 0
	if continued {
		value = append(append(s.partial, '\n'), value...)
	}
	d, err := s.decoder.decode(value)
	if err != nil && !continued && keepAlive(value) && s.skipped < maxPartial {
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
func (s *stream) malformed() *session.Failure {
	if len(s.partial) == 0 {
		return nil
	}
	return fail(session.KindBadResponse, "a frame of the reply is malformed (%v): %s", s.partialErr, s.partial)
}

// verdict judges a stream that ended with err, or with its last frame. Only a finish reason shows that a
// reply is whole: there are servers that send [DONE] after cutting one, and servers that never do.
func (s *stream) verdict(err error) *session.Failure {
	switch {
	case errors.Is(err, sse.ErrTooLong):
		return brokenOff(err)
	case s.reply.finish != "":
		if !s.done {
			s.reply.ended = time.Now() // only now is it plain that no more will come
		}
		return nil
	case s.reply.frames == 0 && s.stray != "":
		return fail(session.KindBadResponse, "the reply is neither JSON nor a stream of JSON events: %s", s.stray)
	case s.done || errors.Is(err, io.EOF):
		return fail(session.KindStreamCut, "the stream ended without a finish reason")
	}
	return brokenOff(err)
}
