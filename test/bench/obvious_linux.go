package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"
)

// The obvious client is what one would write first: net/http, a Scanner and encoding/json.

var obviousClient = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 1 << 20}}

type message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

type chatRequest struct {
	Messages      []message `json:"messages"`
	Model         string    `json:"model"`
	MaxTokens     int       `json:"max_tokens"`
	Stream        bool      `json:"stream"`
	StreamOptions struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options"`
}

type chatFrame struct {
	Choices []struct {
		Delta        message `json:"delta"`
		FinishReason string  `json:"finish_reason"`
	} `json:"choices"`
	Usage struct {
		CompletionTokens int `json:"completion_tokens"`
	} `json:"usage"`
}

func obviousSession(l load, id int) error {
	chat := chatRequest{Model: model, MaxTokens: l.Out, Stream: true}
	chat.StreamOptions.IncludeUsage = true
	for turn := range l.Turns {
		chat.Messages = append(chat.Messages, message{"user", text(l.In)})
		reply, times, err := obviousTurn(l.Address, requestID(id, turn), chat)
		if err != nil {
			return err
		}
		if len(times) != l.Out {
			return fmt.Errorf("read %d tokens of %d", len(times), l.Out)
		}
		chat.Messages = append(chat.Messages, message{"assistant", reply})
	}
	return nil
}

// obviousTurn returns the reply, and when each of its tokens was read.
func obviousTurn(address, id string, chat chatRequest) (string, []time.Time, error) {
	body, err := json.Marshal(chat)
	if err != nil {
		return "", nil, err
	}
	request, err := http.NewRequest(http.MethodPost, "http://"+address+"/v1/chat/completions", bytes.NewReader(body))
	if err != nil {
		return "", nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("X-Request-Id", id)
	response, err := obviousClient.Do(request)
	if err != nil {
		return "", nil, err
	}
	defer func() { _ = response.Body.Close() }()

	var reply strings.Builder
	var times []time.Time
	lines := bufio.NewScanner(response.Body)
	for lines.Scan() {
		data, ok := bytes.CutPrefix(lines.Bytes(), []byte("data: "))
		if !ok || string(data) == "[DONE]" {
			continue
		}
		var frame chatFrame
		if err := json.Unmarshal(data, &frame); err != nil {
			return "", nil, err
		}
		if len(frame.Choices) > 0 && frame.Choices[0].Delta.Content != "" {
			times = append(times, time.Now())
			reply.WriteString(frame.Choices[0].Delta.Content)
		}
	}
	return reply.String(), times, lines.Err()
}
