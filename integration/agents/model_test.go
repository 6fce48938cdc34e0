//go:build linux

package agents

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
)

type object = map[string]any

// call is a tool call that the model asks for.
type call struct {
	namespace, tool string
	// input is an object, or text for a tool that takes free text.
	input any
	id    string
}

// model plays a script, in the wire formats of Anthropic, OpenAI and Google.
type model struct {
	*httptest.Server

	mu     sync.Mutex
	prompt string
	// replies are those still to give. The calls of one reply are parallel.
	replies [][]call
	// requests are those of the present script, and done says that its last was answered.
	requests []string
	done     bool
	serial   int
}

func newModel(t *testing.T) *model {
	m := &model{}
	m.Server = httptest.NewServer(m)
	t.Cleanup(m.Close)
	return m
}

// script sets the replies to a prompt. After the last, the model says that it is done.
func (m *model) script(prompt string, replies ...[]call) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.prompt, m.replies, m.requests, m.done = prompt, replies, nil, false
}

func (m *model) finished() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.done
}

// lastRequest holds the whole conversation so far.
func (m *model) lastRequest() string {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.requests) == 0 {
		return ""
	}
	return m.requests[len(m.requests)-1]
}

// next returns the calls that answer a request, and an id for the answer.
func (m *model) next(request string, hasTools bool) (calls []call, id string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.serial++
	id = fmt.Sprint(m.serial)
	// Agents also ask for titles and the like, and offer no tools then.
	if m.done || !hasTools || !strings.Contains(request, m.prompt) {
		return nil, id
	}
	m.requests = append(m.requests, request)
	if len(m.replies) == 0 {
		m.done = true
		return nil, id
	}
	for i, c := range m.replies[0] {
		c.id = fmt.Sprintf("call_%s_%d", id, i)
		calls = append(calls, c)
	}
	m.replies = m.replies[1:]
	return calls, id
}

const lastWords = "That is all."

func (m *model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	var request struct {
		Tools  []any
		Stream bool
		Text   struct{ Format any }
	}
	if json.Unmarshal(body, &request) != nil {
		http.NotFound(w, r)
		return
	}
	// Codex describes its tools among the messages, and asks for a title in a fixed format.
	hasTools := request.Text.Format == nil && (len(request.Tools) > 0 || strings.Contains(string(body), "exec_command"))
	next := func() ([]call, string) { return m.next(string(body), hasTools) }
	switch path := r.URL.Path; {
	case strings.HasSuffix(path, "/messages") && request.Stream:
		stream(w, anthropicEvents(next()))
	case strings.HasSuffix(path, "/responses"):
		stream(w, openAIEvents(next()))
	case strings.HasSuffix(path, ":streamGenerateContent"):
		calls, _ := next()
		stream(w, []object{googleAnswer(calls)})
	case strings.HasSuffix(path, ":generateContent"):
		_ = json.NewEncoder(w).Encode(googleAnswer(nil))
	default:
		http.NotFound(w, r)
	}
}

func stream(w http.ResponseWriter, events []object) {
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range events {
		if kind, named := event["type"]; named {
			fmt.Fprintln(w, "event:", kind)
		}
		fmt.Fprintf(w, "data: %s\n\n", jsonText(event))
	}
}

func jsonText(value any) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(text)
}

func anthropicEvents(calls []call, id string) []object {
	usage := object{"input_tokens": 1, "output_tokens": 1}
	events := []object{{"type": "message_start", "message": object{
		"id": "msg_" + id, "type": "message", "role": "assistant", "model": "scripted", "content": []any{}, "usage": usage,
	}}}
	block := func(index int, start, delta object) {
		events = append(events,
			object{"type": "content_block_start", "index": index, "content_block": start},
			object{"type": "content_block_delta", "index": index, "delta": delta},
			object{"type": "content_block_stop", "index": index})
	}
	reason := "tool_use"
	for i, c := range calls {
		block(i, object{"type": "tool_use", "id": c.id, "name": c.tool, "input": object{}},
			object{"type": "input_json_delta", "partial_json": jsonText(c.input)})
	}
	if len(calls) == 0 {
		reason = "end_turn"
		block(0, object{"type": "text", "text": ""}, object{"type": "text_delta", "text": lastWords})
	}
	return append(events, object{"type": "message_delta", "delta": object{"stop_reason": reason}, "usage": usage}, object{"type": "message_stop"})
}

func openAIEvents(calls []call, id string) []object {
	response := object{"id": "resp_" + id}
	events := []object{{"type": "response.created", "response": response}}
	add := func(item object) { events = append(events, object{"type": "response.output_item.done", "item": item}) }
	for _, c := range calls {
		item := object{"type": "function_call", "call_id": c.id, "name": c.tool, "arguments": jsonText(c.input)}
		if text, free := c.input.(string); free {
			item = object{"type": "custom_tool_call", "call_id": c.id, "name": c.tool, "input": text}
		}
		if c.namespace != "" {
			item["namespace"] = c.namespace
		}
		add(item)
	}
	if len(calls) == 0 {
		add(object{"type": "message", "id": "msg_" + id, "role": "assistant", "content": []object{{"type": "output_text", "text": lastWords}}})
	}
	return append(events, object{"type": "response.completed", "response": response})
}

func googleAnswer(calls []call) object {
	var parts []object
	for _, c := range calls {
		parts = append(parts, object{"functionCall": object{"name": c.tool, "args": c.input}})
	}
	if len(calls) == 0 {
		parts = []object{{"text": lastWords}}
	}
	return object{"candidates": []object{{"content": object{"role": "model", "parts": parts}, "finishReason": "STOP"}}}
}
