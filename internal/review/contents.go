package review

import (
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/units"
)

// maxContent is the size of the largest file that is shown.
const maxContent = 8 << 20

// pictureTypes can hold no script. An SVG can, so it is shown as its text.
var pictureTypes = []string{"image/png", "image/jpeg", "image/gif", "image/webp", "image/bmp", "image/x-icon"}

type contentsRequest struct {
	Scope scope      `json:"scope"`
	Paths []api.Text `json:"paths"`
}

// content is one changed file, whole.
type content struct {
	Change change `json:"change"`
	Old    side   `json:"old"`
	New    side   `json:"new"`
	Hunks  []hunk `json:"hunks"`
	// Notice says why there are no lines to show.
	Notice string `json:"notice,omitempty"`
}

type side struct {
	Lines     []string `json:"lines"`
	NoNewline bool     `json:"no_newline,omitempty"`
	Picture   string   `json:"picture,omitempty"`
	Size      string   `json:"size"`
}

// contents reads the changes at some paths. Both sides and the hunks come from one
// call, so they agree even while an agent writes.
func (p project) contents(ctx context.Context, req contentsRequest) ([]content, error) {
	diff, err := p.diff(ctx, req.Scope, api.Listing{Paths: req.Paths, Lines: true, Hunks: true, Context: new(0), MaxContent: maxContent})
	out := []content{}
	for _, c := range diff.Changes {
		if path, _ := c.Paths(); c.Sides != nil && slices.Contains(req.Paths, api.Text(path)) {
			out = append(out, describeContent(c))
		}
	}
	return out, err
}

func describeContent(c api.Change) content {
	before, after := c.Sides.Old, c.Sides.New
	out := content{Change: describeChange(c), Old: describeSide(before), New: describeSide(after), Hunks: []hunk{}}
	switch {
	case out.Change.Notice != "":
		out.Notice = out.Change.Notice
	case int64(len(before.Content)) < before.Size || int64(len(after.Content)) < after.Size:
		out.Notice = `This file cannot be shown here. "snapfs diff" has its changes.`
	case bytes.Equal(before.Content, after.Content) && after.Size == 0:
		out.Notice = "It is empty."
	case bytes.Equal(before.Content, after.Content):
		out.Notice = "Its content is the same."
	case c.Lines.Binary:
		out.Notice = fmt.Sprintf("A binary file: %s before, %s after.", out.Old.Size, out.New.Size)
		out.Old.Picture, out.New.Picture = pictureOf(before.Content), pictureOf(after.Content)
	default:
		out.Old.Lines, out.New.Lines = linesOf(before.Content), linesOf(after.Content)
		out.Hunks = hunksOf(c.Hunks, len(out.Old.Lines), len(out.New.Lines))
	}
	return out
}

func describeSide(s api.Side) side {
	unended := s.Type == api.TypeFile && len(s.Content) > 0 && !bytes.HasSuffix(s.Content, []byte("\n"))
	return side{Lines: []string{}, NoNewline: unended, Size: units.Bytes(s.Size)}
}

// linesOf splits text into lines, without their line feeds.
func linesOf(text []byte) []string {
	if len(text) == 0 {
		return []string{}
	}
	return strings.Split(strings.TrimSuffix(string(text), "\n"), "\n")
}

// pictureOf returns a data address for a picture, and "" for anything else.
func pictureOf(data []byte) string {
	kind := http.DetectContentType(data)
	if !slices.Contains(pictureTypes, kind) {
		return ""
	}
	return "data:" + kind + ";base64," + base64.StdEncoding.EncodeToString(data)
}
