package notes

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
)

const commentsFile = "comments.json"

// A quote is cut to these limits, so that the longest comment still fits in one notice.
const (
	maxQuotedLines = 20
	maxQuotedBytes = 160
)

// commentList is the content of commentsFile.
type commentList struct {
	LastID int           `json:"last_id"`
	Open   []api.Comment `json:"open"`
}

// Comments lists the open comments, oldest first.
func (b *Book) Comments() ([]api.Comment, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	list, err := read[commentList](b.path(commentsFile))
	return append([]api.Comment{}, list.Open...), err
}

// AddComment opens a comment, and returns it with its id and time.
func (b *Book) AddComment(c api.Comment) (api.Comment, error) {
	if strings.TrimSpace(c.Text) == "" {
		return c, api.Errorf(api.ErrInvalid, "the comment has no text")
	}
	if len(c.Text) > api.MaxCommentBytes {
		return c, api.Errorf(api.ErrInvalid, "the comment has %d bytes, and an agent takes at most %d\nSplit it, or put it in the prompt.",
			len(c.Text), api.MaxCommentBytes)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	list, err := read[commentList](b.path(commentsFile))
	if err != nil {
		return c, err
	}
	if len(list.Open) >= api.MaxOpenComments {
		return c, api.Errorf(api.ErrNoSpace, "%d comments are open already\nPrompt the agent, or run \"snapfs comments --withdraw ID\".", len(list.Open))
	}
	list.LastID++
	c.ID, c.Time = list.LastID, time.Now()
	list.Open = append(list.Open, c)
	return c, b.save(commentsFile, list)
}

// Withdraw closes and returns the comments with those ids. If one is not open, it closes none.
func (b *Book) Withdraw(ids []int) ([]api.Comment, error) {
	if len(ids) == 0 {
		return nil, api.Errorf(api.ErrInvalid, "the list of ids is empty")
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	list, err := read[commentList](b.path(commentsFile))
	if err != nil {
		return nil, err
	}
	var closed []api.Comment
	for _, id := range slices.Compact(slices.Sorted(slices.Values(ids))) {
		i := slices.IndexFunc(list.Open, func(c api.Comment) bool { return c.ID == id })
		if i < 0 {
			return nil, notOpen(id, list.LastID)
		}
		closed = append(closed, list.Open[i])
		list.Open = slices.Delete(list.Open, i, i+1)
	}
	return closed, b.save(commentsFile, list)
}

func notOpen(id, lastID int) error {
	cause := fmt.Sprint("there is no comment ", id)
	if 0 < id && id <= lastID {
		cause = fmt.Sprintf("comment %d has reached the agent or was withdrawn", id)
	}
	return api.Errorf(api.ErrNotFound, "%s\nNothing was changed. \"snapfs comments\" lists the open ones.", cause)
}

// Quote returns the lines of a file from first to last, cut short if they are long or many.
func Quote(content []byte, first, last int) ([]string, error) {
	if bytes.IndexByte(content, 0) >= 0 {
		return nil, api.Errorf(api.ErrUnsupported, "it is a binary file, and has no lines\nLeave out the line.")
	}
	var quote []string
	number := 0
	for line := range bytes.Lines(content) {
		number++
		if number < first || number > last || len(quote) == maxQuotedLines {
			continue
		}
		text := strings.ToValidUTF8(string(bytes.TrimRight(line, "\r\n")), "\ufffd")
		if len(text) > maxQuotedBytes {
			text = strings.ToValidUTF8(text[:maxQuotedBytes], "") + "…"
		}
		quote = append(quote, text)
	}
	if last > number {
		return nil, api.Errorf(api.ErrNotFound, "it has only %s", phrase.Count(number, "line"))
	}
	return quote, nil
}

// maxNotice bounds, in bytes, all that goes with one prompt. Claude Code takes 10,000
// characters from a hook and Codex about 10,000 bytes. Of more, the model sees only a part.
const maxNotice = 9000

const noticeHeading = "snapfs: the user left these comments on the files. Address them along with the prompt. " +
	"Lines are quoted as they were then, and may have moved."

// Deliver adds the oldest open comments to a notice for an agent, as many as fit, and
// closes them. They stay open if late reports that the agent no longer waits for it.
// The notice that it returns is always fit to send, even with an error.
func (b *Book) Deliver(notice string, late func() bool) (_ string, delivered int, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	list, err := read[commentList](b.path(commentsFile))
	if err != nil || len(list.Open) == 0 || late() {
		return notice, 0, err
	}
	text := strings.TrimLeft(notice+"\n\n"+noticeHeading, "\n")
	for _, c := range list.Open {
		longer := text + "\n\n" + wording(c)
		// One comment always goes, so that none can block those after it.
		if delivered > 0 && len(longer) > maxNotice {
			break
		}
		text = longer
		delivered++
	}
	rest := commentList{LastID: list.LastID, Open: list.Open[delivered:]}
	if len(rest.Open) > 0 {
		text += fmt.Sprintf("\n\n%s did not fit here, and will come with the next prompt. Tell the user so.", phrase.Count(len(rest.Open), "more comment"))
	}
	if err := b.save(commentsFile, rest); err != nil {
		// To hear a comment twice is better than never.
		return text, 0, fmt.Errorf("the comments stay open: %w", err)
	}
	if late() {
		return notice, 0, b.save(commentsFile, list)
	}
	return text, delivered, nil
}

// wording sets a comment out for a model.
func wording(c api.Comment) string {
	var out strings.Builder
	out.WriteString(c.Place())
	for i, line := range c.Quote {
		fmt.Fprintf(&out, "\n  %d | %s", c.Line+i, line)
	}
	if c.Line > 0 && c.Line+len(c.Quote) <= cmp.Or(c.EndLine, c.Line) {
		out.WriteString("\n  …")
	}
	out.WriteString("\nComment: " + c.Text)
	return out.String()
}
