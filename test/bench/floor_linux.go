package main

import (
	"bytes"
	"fmt"
	"net"
)

// floorSession writes requests of the right size and drains the socket. It uses no HTTP library,
// parses nothing, reads no clock and keeps nothing.
func floorSession(l load, id int) error {
	conn, err := net.Dial("tcp", l.Address)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	buf := make([]byte, 2048)
	history := ""
	for turn := range l.Turns {
		history += `{"role":"user","content":"` + text(l.In) + `"}`
		body := fmt.Sprintf(`{"messages":[%s],"model":%q,"max_tokens":%d,"stream":true,"stream_options":{"include_usage":true}}`,
			history, model, l.Out)
		_, err := fmt.Fprintf(conn, "POST /v1/chat/completions HTTP/1.1\r\nHost: %s\r\nContent-Type: application/json\r\n"+
			"X-Request-Id: %s\r\nContent-Length: %d\r\n\r\n%s", l.Address, requestID(id, turn), len(body), body)
		if err != nil {
			return err
		}
		if err := drain(conn, buf); err != nil {
			return err
		}
		history += `,{"role":"assistant","content":"` + text(l.Out) + `"},`
	}
	return nil
}

// drain reads up to the last chunk of a response.
func drain(conn net.Conn, buf []byte) error {
	for kept := 0; ; {
		n, err := conn.Read(buf[kept:])
		if err != nil {
			return err
		}
		seen := buf[:kept+n]
		if bytes.HasSuffix(seen, []byte(lastChunk)) {
			return nil
		}
		kept = copy(buf, seen[max(len(seen)-len(lastChunk), 0):]) // the mark may span two reads
	}
}
