package awsenv

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// It stops short of asking for credentials, which could run a command.
func FuzzProfile(f *testing.F) {
	f.Add("[profile p]\nregion = cn-x ; note\nservices = s\n[services s]\ns3 =\n  endpoint_url = http://127.0.0.1:1\n")
	f.Add("[profile p\nkey")
	file := filepath.Join(f.TempDir(), "config")
	f.Fuzz(func(t *testing.T, text string) {
		const secret = "a-secret-key"
		if err := os.WriteFile(file, []byte(text+secret), 0o600); err != nil {
			t.Fatal(err)
		}
		c, err := newCaller([]string{"AWS_PROFILE=p", "AWS_CONFIG_FILE=" + file})
		if err != nil {
			if strings.Contains(err.Error(), secret) {
				t.Fatalf("the error quotes the file: %v", err)
			}
			return
		}
		if c.endpoint("s3") == "" && !strings.HasPrefix(c.amazon("s3"), "https://s3.") {
			t.Fatalf("the endpoint is %q", c.amazon("s3"))
		}
	})
}
