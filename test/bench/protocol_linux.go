package main

import (
	"bytes"
	"fmt"
	"strconv"
)

// The server speaks only as much HTTP and JSON as its few clients need, to stay cheap.

// request is what the server needs to know of one.
type request struct {
	path, id    string
	stream      bool
	prompt, out int // tokens
	size        int // bytes, with the headers
}

// parseRequest reports false until data holds a whole request.
func parseRequest(data []byte) (request, bool) {
	head, body, ok := bytes.Cut(data, []byte("\r\n\r\n"))
	if !ok || len(body) < number(after(head, "\r\nContent-Length: ")) {
		return request{}, false
	}
	path, _, _ := bytes.Cut(after(head, " "), []byte(" "))
	id, _, _ := bytes.Cut(after(head, "\r\nX-Request-Id: "), []byte("\r"))
	return request{
		path: string(path), id: string(id), size: len(data),
		stream: bytes.Contains(body, []byte(`"stream":true`)),
		prompt: bytes.Count(body, []byte(" ")) + bytes.Count(body, []byte(`"role"`)),
		out:    max(number(after(body, `"max_tokens":`)), number(after(body, `"max_completion_tokens":`)), 1),
	}, true
}

func after(data []byte, mark string) []byte {
	_, rest, _ := bytes.Cut(data, []byte(mark))
	return rest
}

// number reads the digits that open data.
func number(data []byte) (n int) {
	for _, digit := range data {
		if digit < '0' || digit > '9' {
			break
		}
		n = n*10 + int(digit-'0')
	}
	return n
}

const (
	streamHead = "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream; charset=utf-8\r\nTransfer-Encoding: chunked\r\n\r\n"
	lastChunk  = "\r\n0\r\n\r\n"
	frameStart = `{"id":"chatcmpl-5f1c9a7e03b84d62a1e7c40b9d28f6a3","object":"chat.completion.chunk",` +
		`"created":1767225600,"model":"` + model + `","choices":[`
)

// The frames have the shape and the size of vLLM's.
var (
	roleEvent   = choiceEvent(`"role":"assistant","content":""`, "null")
	tokenEvent  = choiceEvent(`"content":"`+token+`"`, "null")
	finishEvent = choiceEvent(`"content":"`+token+`"`, `"length"`)
	doneEvent   = event("[DONE]")
)

func choiceEvent(delta, finish string) string {
	return event(frameStart + `{"index":0,"delta":{` + delta + `},"logprobs":null,"finish_reason":` + finish + `}]}`)
}

// event returns a server-sent event in an HTTP chunk of its own.
func event(data string) string {
	data = "data: " + data + "\n\n"
	return strconv.FormatInt(int64(len(data)), 16) + "\r\n" + data + "\r\n"
}

func (r request) usage() string {
	return fmt.Sprintf(`"usage":{"prompt_tokens":%d,"completion_tokens":%d,"total_tokens":%d}`, r.prompt, r.out, r.prompt+r.out)
}

// appendToken appends token n, from 1, with the frames that open or close the stream.
func (r request) appendToken(dst []byte, n int) []byte {
	if n == 1 {
		dst = append(dst, roleEvent...)
	}
	if n < r.out {
		return append(dst, tokenEvent...)
	}
	return append(dst, finishEvent+event(frameStart+"],"+r.usage()+"}")+doneEvent+"0\r\n\r\n"...)
}

// wholeResponse answers what does not stream: the probes that a client sends before its run.
func (r request) wholeResponse() []byte {
	status, body := "200 OK", ""
	switch r.path {
	case "/v1/models":
		body = `{"object":"list","data":[{"id":"` + model + `","max_model_len":1000000}]}`
	case "/v1/chat/completions":
		body = `{"choices":[{"index":0,"message":{"role":"assistant","content":"` + text(r.out) +
			`"},"finish_reason":"length"}],` + r.usage() + "}"
	default:
		status = "404 Not Found"
	}
	return fmt.Appendf(nil, "HTTP/1.1 %s\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s", status, len(body), body)
}
