package review

import (
	"context"
	"path"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/alecthomas/chroma/v2"
	"github.com/alecthomas/chroma/v2/lexers"
)

// colourTime bounds the work on one file, since some lexers are slow on odd input.
// The lines that were not reached by then stay plain.
const colourTime = 2 * time.Second

// The kinds of token. web/line.js names them in the same order.
const (
	plainToken = iota
	keywordToken
	stringToken
	commentToken
	numberToken
	functionToken
	typeToken
)

type coloursRequest struct {
	Name  string   `json:"name"`
	Lines []string `json:"lines"`
}

// colours returns, for each line, pairs of a length in UTF-16 units and a kind of token.
// It returns no text, so a lexer cannot change what the page shows. The result is nil
// for a file of no known language.
func colours(ctx context.Context, req coloursRequest) ([][]int, error) {
	lexer := lexers.Match(path.Base(req.Name))
	if lexer == nil {
		return nil, nil
	}
	// The default options would rewrite line endings.
	tokens, err := chroma.Coalesce(lexer).Tokenise(&chroma.TokeniseOptions{State: "root"}, strings.Join(req.Lines, "\n")+"\n")
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, colourTime)
	defer cancel()
	var lines [][]int
	line := []int{}
	for token := tokens(); token != chroma.EOF && ctx.Err() == nil; token = tokens() {
		for piece := range strings.Lines(token.Value) {
			text, ends := strings.CutSuffix(piece, "\n")
			line = appendToken(line, len(utf16.Encode([]rune(text))), kindOf(token.Type))
			if ends {
				lines, line = append(lines, line), []int{}
			}
		}
	}
	return lines, nil
}

func appendToken(line []int, length, kind int) []int {
	if length == 0 {
		return line
	}
	if last := len(line) - 1; last > 0 && line[last] == kind {
		line[last-1] += length
		return line
	}
	return append(line, length, kind)
}

func kindOf(t chroma.TokenType) int {
	switch {
	case t == chroma.KeywordType, t == chroma.NameClass, t == chroma.NameAttribute, t.InSubCategory(chroma.NameBuiltin):
		return typeToken
	case t.InCategory(chroma.Keyword), t == chroma.NameTag, t == chroma.OperatorWord, t == chroma.CommentPreproc,
		t == chroma.GenericHeading, t == chroma.GenericSubheading:
		return keywordToken
	case t.InSubCategory(chroma.LiteralString):
		return stringToken
	case t.InCategory(chroma.Comment):
		return commentToken
	case t.InSubCategory(chroma.LiteralNumber), t == chroma.NameConstant:
		return numberToken
	case t.InSubCategory(chroma.NameFunction), t == chroma.NameDecorator:
		return functionToken
	}
	return plainToken
}
