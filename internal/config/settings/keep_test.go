package settings

import (
	"testing"
	"time"
)

func TestKeep(t *testing.T) {
	const day = 24 * time.Hour
	for value, want := range map[string]time.Duration{`"30d"`: 30 * day, `' 2W '`: 14 * day, `"1h30m"`: 90 * time.Minute} {
		if u, err := parseUser("c.toml", []byte("[history]\nkeep = "+value)); err != nil || u.Keep != want {
			t.Errorf("%s gives %v, %v", value, u.Keep, err)
		}
	}
	for value, complaint := range map[string]string{
		`30`: "with its unit", `"30"`: "not a time", `"30 days"`: `"30d"`, `"-1d"`: "not a time",
		`"6M"`: "months or minutes", `"0"`: "all history or none", `"0d"`: "all history or none",
	} {
		_, err := parseUser("c.toml", []byte("[history]\nkeep = "+value))
		wantError(t, err, "line 2", complaint)
	}
	_, err := parseProject(ProjectFile, []byte("[history]\nkeep = '1s'"))
	wantError(t, err, "not of a project")
}
