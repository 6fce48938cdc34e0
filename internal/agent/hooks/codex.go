package hooks

import (
	"bytes"
	"encoding/json"
	"io"
	"os"
	"strings"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
)

// transcriptTail is how much of the end of Codex's transcript is read for each call.
const transcriptTail = 256 << 10

// fillCodex makes up for what Codex leaves unsaid. It reports no command's exit status,
// and no end at all for a patch that fails or a command that it leaves running.
func fillCodex(p payload, req *api.HookRequest) {
	if req.Event == api.HookEnd {
		req.ExitUnknown = !p.isPatch()
		return
	}
	req.Exclusive = p.isPatch()
	req.Background = p.Tool == "Bash"
	req.Returned = returnedCalls(p.Transcript)
}

// returnedCalls lists the calls whose results are at the end of a transcript. If that
// cannot be read, a call without an end stays open until its turn is over.
func returnedCalls(transcript string) (calls []string) {
	info, err := os.Stat(transcript)
	if err != nil || !info.Mode().IsRegular() {
		return nil
	}
	f, err := os.Open(transcript)
	if err != nil {
		return nil
	}
	defer f.Close()
	tail, _ := io.ReadAll(io.NewSectionReader(f, max(0, info.Size()-transcriptTail), transcriptTail))
	for line := range bytes.Lines(tail) {
		var item struct {
			Payload struct {
				Type string `json:"type"`
				Call string `json:"call_id"`
			} `json:"payload"`
		}
		const mark = "_call_output"
		if bytes.Contains(line, []byte(mark)) && json.Unmarshal(line, &item) == nil && strings.HasSuffix(item.Payload.Type, mark) {
			calls = append(calls, item.Payload.Call)
		}
	}
	return calls
}
