package hooks

import (
	"encoding/json"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
)

func FuzzPayload(f *testing.F) {
	f.Add(`{"hook_event_name":"PostToolUseFailure","cwd":"/p","tool_name":"Edit","tool_input":{"file_path":"/p/a\nb"},"error":"Exit code 3"}`)
	f.Add(`{"hook_event_name":"PreToolUse","tool_name":"apply_patch","tool_use_id":"1","tool_input":{"command":"*** Add File: a\n"}}`)
	f.Add(`{"hook_event_name":"AfterTool","tool_name":"run_shell_command","tool_input":[1],"tool_response":{"llmContent":"\nExit Code: 2"}}`)
	f.Add(`{"hook_event_name":"PreToolUse","tool_name":"x` + strings.Repeat("日", 200) + `"}`)
	f.Fuzz(func(t *testing.T, text string) {
		p, err := readPayload(strings.NewReader(text))
		if err != nil {
			return
		}
		var req api.HookRequest
		p.fill(&req)
		for _, kept := range []string{req.Tool, req.Message} {
			if len(kept) > 5*maxDescription || strings.Contains(kept, "\n") || !utf8.ValidString(kept) {
				t.Fatalf("%q is not one short line", kept)
			}
		}
		if p.Tool != "" && req.Call == "" {
			t.Fatal("the call has no id")
		}
	})
}

func FuzzSettings(f *testing.F) {
	f.Add(`{}`)
	f.Add(`{"model":"m","hooks":{"Stop":[{"hooks":[{"command":"snapfs hook claude"},{"command":"theirs"}]},7],"Other":1}}`)
	f.Fuzz(func(t *testing.T, text string) {
		a := agents()[0]
		wanted := []eventGroup{a.group("Stop", "snapfs hook claude"+commandEnd, time.Minute)}
		var before, after map[string]json.RawMessage
		edited, err := a.editText([]byte(text), wanted)
		if edited == nil || err != nil || json.Unmarshal([]byte(text), &before) != nil {
			return
		}
		if json.Unmarshal(edited, &after) != nil {
			t.Fatalf("it became %s", edited)
		}
		for key, value := range before {
			if key != "hooks" && string(value) != string(after[key]) {
				t.Fatalf("the user's %q became %s", key, after[key])
			}
		}
		if again, err := a.editText(edited, wanted); again != nil || err != nil {
			t.Fatalf("a second install made %s of %s: %v", again, edited, err)
		}
	})
}
