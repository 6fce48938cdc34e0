// Package units reads and writes sizes and durations as people do.
package units

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

const prefixes = "KMGTPE"

// Bytes writes a size, as in "512 B" and "1.5 MiB".
func Bytes(n int64) string {
	if n < 1024 {
		return fmt.Sprintf("%d B", n)
	}
	size, i := float64(n)/1024, 0
	for ; size >= 1023.95; i++ {
		size /= 1024
	}
	return fmt.Sprintf("%.1f %ciB", size, prefixes[i])
}

// ParseBytes reads a positive size such as 4096, 500M, 1.5GB or 2GiB. Every
// prefix is a power of 1024.
func ParseBytes(text string) (int64, error) {
	number, scale := strings.TrimSuffix(strings.ToUpper(text), "B"), 1.0
	for i, prefix := range prefixes {
		if rest, ok := strings.CutSuffix(strings.TrimSuffix(number, "I"), string(prefix)); ok {
			number, scale = rest, math.Pow(1024, float64(i+1))
			break
		}
	}
	n, ok := scaled(strings.TrimSpace(number), scale)
	if !ok || n == 0 {
		return 0, errors.New("want a size such as 500M or 2G")
	}
	return n, nil
}

// ParseDuration reads what [time.ParseDuration] does, and days or weeks such
// as 7d and 2w. It refuses a negative one.
func ParseDuration(text string) (time.Duration, error) {
	const day = 24 * time.Hour
	for suffix, unit := range map[string]time.Duration{"d": day, "w": 7 * day} {
		if number, ok := strings.CutSuffix(text, suffix); ok {
			if n, ok := scaled(number, float64(unit)); ok {
				return time.Duration(n), nil
			}
		}
	}
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 {
		return 0, errors.New("want a duration such as 30s, 10m, 12h or 7d")
	}
	return d, nil
}

func scaled(number string, scale float64) (int64, bool) {
	n, err := strconv.ParseFloat(number, 64)
	n *= scale
	return int64(n), err == nil && n >= 0 && n < math.MaxInt64
}

// Duration writes a duration with no more digits than matter.
func Duration(d time.Duration) string {
	switch {
	case d < time.Second:
		return fmt.Sprintf("%dms", d.Milliseconds())
	case d < time.Minute:
		return d.Round(100 * time.Millisecond).String()
	default:
		return d.Round(time.Second).String()
	}
}
