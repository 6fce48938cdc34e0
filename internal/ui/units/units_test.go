package units

import (
	"testing"
	"time"
)

func TestParseBytes(t *testing.T) {
	for text, want := range map[string]int64{
		"4096": 4096, "7B": 7, "1k": 1024, "500M": 500 << 20, "1.5GB": 3 << 29, "2GiB": 2 << 30, "1 TiB": 1 << 40,
		"": 0, "0": 0, "-1M": 0, "G": 0, "5i": 0, "NaN": 0, "9E": 0, "1X": 0,
	} {
		if got, err := ParseBytes(text); got != want || (err != nil) != (want == 0) {
			t.Errorf("%q: got %d, %v", text, got, err)
		}
	}
}

func TestParseDuration(t *testing.T) {
	for text, want := range map[string]time.Duration{"0": 0, "90s": 90 * time.Second, "1.5d": 36 * time.Hour, "2w": 336 * time.Hour} {
		if got, err := ParseDuration(text); got != want || err != nil {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "7", "-1s", "-1d", "d", "1e9w"} {
		if got, err := ParseDuration(text); err == nil {
			t.Errorf("%q: got %v", text, got)
		}
	}
}

func TestWriting(t *testing.T) {
	for want, got := range map[string]string{
		"1023 B": Bytes(1023), "1.5 KiB": Bytes(1536), "1.0 MiB": Bytes(1<<20 - 1), "8.0 EiB": Bytes(1<<63 - 1),
		"12ms": Duration(12345 * time.Microsecond), "1.2s": Duration(1234 * time.Millisecond), "1m2s": Duration(61600 * time.Millisecond),
	} {
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"1.5GiB", "7d", "-1w", "1e99k", "NaN"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if n, err := ParseBytes(text); err == nil && n <= 0 {
			t.Errorf("%q is the size %d", text, n)
		}
		if d, err := ParseDuration(text); err == nil && d < 0 {
			t.Errorf("%q is the duration %v", text, d)
		}
	})
}
