package settings

import (
	"strconv"
	"strings"
	"time"

	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/internal/ui/units"
)

// keep reads [history] keep. What is given up cannot be brought back, so it refuses
// a value that could be meant as a longer time than it spells.
func (e entry) keep() (time.Duration, error) {
	const example = `Write days, weeks or hours, such as "30d", "2w" or "12h".`
	text, quoted := strings.ToLower(e.text), phrase.Quote(e.text)
	if number, ok := strings.CutSuffix(text, "m"); ok {
		if _, err := strconv.ParseFloat(number, 64); err == nil {
			return 0, e.errorf("%s could mean months or minutes\n%s", quoted, example)
		}
	}
	d, err := units.ParseDuration(text)
	if err != nil {
		return 0, e.errorf("%s is not a time to keep history for\n%s", quoted, example)
	}
	if d == 0 {
		return 0, e.errorf("%s could mean all history or none\nTo keep all, remove the line. %s", quoted, example)
	}
	return d, nil
}
