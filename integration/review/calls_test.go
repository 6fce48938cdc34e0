//go:build linux

package review

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
)

// answers makes one of the page's calls, whose answer must hold the wanted text.
func answers(t *testing.T, page *url.URL, call, request, want string) {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, page.String()+"call/"+call, strings.NewReader(request))
	disktest.Must(t, err)
	req.Header.Set("Origin", "http://"+page.Host)
	res, err := http.DefaultTransport.RoundTrip(req)
	disktest.Must(t, err)
	defer res.Body.Close()
	if got, err := io.ReadAll(res.Body); err != nil || !strings.Contains(string(got), want) {
		t.Errorf("%s %.200s: got %.300s, %v; want %q", call, request, got, err, want)
	}
}

// A page that has fallen behind asks about what is no longer there.
func TestAnOutdatedPageIsRefused(t *testing.T) {
	t.Parallel()
	w := changedProject(t)
	w.Sh(`hook() { echo "{\"session_id\": \"s\", \"cwd\": \"$P\", \"hook_event_name\": \"$1\", \"prompt\": \"go\", \"tool_name\": \"Bash\", \"tool_use_id\": \"1\"}" | snapfs hook claude; }
		export -f hook; snapfs run --no-step -- bash -ec 'hook UserPromptSubmit; hook PreToolUse; echo turn >>a; hook PostToolUse'`)
	page := serve(t, w, "--no-open")
	const present, turn = `"scope": {"sandbox": "p"}, "path": "a"`, `"scope": {"sandbox": "p", "turn": "1"}, "path": "a"`
	answers(t, page, "blame", `{`+turn+`, "line": 2, "shown": "turn"}`, `"number":2`)
	answers(t, page, "blame", `{`+turn+`, "line": 2, "shown": "other"}`, "another line here")
	answers(t, page, "blame", `{`+present+`, "line": 3}`, `"kind":"conflict"`)
	answers(t, page, "blame", `{"scope": {"sandbox": "p", "turn": "9"}, "path": "a", "line": 1}`, `"kind":"conflict"`)
	answers(t, page, "blame", `{"scope": {"sandbox": "p"}, "path": "gone", "line": 1}`, `"error"`)
	answers(t, page, "blame", `{"scope": {"sandbox": "p"}, "path": "gone", "line": 1, "shown": ""}`, `"error"`)
	answers(t, page, "commit", `{"sandbox": "p"}`, "only what it has previewed")
	if got := w.Sh("cat a"); got != "old" {
		t.Errorf("the source's file is %q", got)
	}

	// The page outlives the sandbox on which it opened.
	w.Sh("snapfs fork later; snapfs rm --force -s p")
	answers(t, page, "sandboxes", `{}`, `"name":"later"`)
	for call, request := range map[string]string{
		"log": `{"sandbox": "p"}`, "changes": `{"scope": {"sandbox": "p"}}`, "marks": `{"sandbox": "p"}`,
		"blame": `{` + turn + `, "line": 1}`, "preview": `{"sandbox": "p"}`,
	} {
		answers(t, page, call, request, `"kind":"not_found"`)
	}
}

func TestMarksOfOtherViewsMakeRoom(t *testing.T) {
	t.Parallel()
	w := changedProject(t)
	w.Snapfs("fork", "other")
	page := serve(t, w, "--no-open")
	full := map[string]string{}
	for i := range api.MaxMarks - 1 {
		full[fmt.Sprint("old/", i)] = "seen"
	}
	request, err := json.Marshal(api.MarksRequest{Target: api.Target{Sandbox: "p"}, Viewed: full})
	disktest.Must(t, err)
	answers(t, page, "marks", string(request), `"old/0":"seen"`)
	answers(t, page, "marks", `{"sandbox": "p", "viewed": {"new/a": "seen"}}`, `"viewed":{"new/a":"seen"}`)
}
