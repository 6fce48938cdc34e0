package gitview

import (
	"regexp"
	"strings"

	"github.com/snapfs-go/snapfs/snapshot"
)

// configItem matches one comment, section header or setting of a git config. The
// groups are a section's name, the rest of its header, a key, and the key's value
// without the blanks and the comment after it.
var configItem = regexp.MustCompile(`[#;].*` +
	`|\[([A-Za-z0-9-]+)((?:"(?:\\.|[^"\\\n])*"|[^"\]\n])*)\]` +
	`|([A-Za-z][A-Za-z0-9-]*)(?:[ \t]*=[ \t]*((?:[ \t]*(?:\\\r?\n|\\.|"(?:\\(?s:.)|[^"\\\n])*"|[^"\\#;\s]))*))?`)

// editConfig returns a git config with each value replaced by what change returns
// for it. All else stays byte for byte. A key is in lower case, with a * for its
// subsection: "remote.*.url".
func editConfig(text string, change func(key, value string) string) string {
	var out strings.Builder
	section, copied := "", 0
	for _, at := range configItem.FindAllStringSubmatchIndex(text, -1) {
		if at[2] >= 0 {
			section = text[at[2]:at[3]] + "."
			if at[5] > at[4] {
				section += "*."
			}
		}
		start, end := at[8], at[9]
		if start < 0 {
			continue
		}
		value := configUnquoter.Replace(text[start:end])
		if changed := change(strings.ToLower(section+text[at[6]:at[7]]), value); changed != value {
			out.WriteString(text[copied:start])
			out.WriteString(quoteConfigValue(changed))
			copied = end
		}
	}
	return out.String() + text[copied:]
}

var (
	configUnquoter = strings.NewReplacer("\\\r\n", "", "\\\n", "", `\\`, `\`, `\"`, `"`, `\n`, "\n", `\t`, "\t", `\b`, "\b", `"`, "")
	configEscaper  = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\t", `\t`)
)

func quoteConfigValue(value string) string {
	escaped := configEscaper.Replace(value)
	if strings.ContainsAny(value, "#;\r") || strings.TrimSpace(value) != value {
		return `"` + escaped + `"`
	}
	return escaped
}

// readSettings returns the last value of each key in some files of a git directory.
func readSettings(trees *snapshot.Store, gitDir snapshot.Entry, files ...string) (map[string]string, error) {
	settings := map[string]string{}
	for _, name := range files {
		e, err := trees.Lookup(gitDir, name)
		if err != nil {
			return nil, err
		}
		text, err := readText(trees, e)
		if err != nil {
			return nil, err
		}
		editConfig(text, func(key, value string) string {
			settings[key] = value
			return value
		})
	}
	return settings, nil
}

// isTrue reports whether git takes a value of its config for true.
func isTrue(value string) bool {
	switch strings.ToLower(value) {
	case "true", "yes", "on", "1":
		return true
	}
	return false
}
