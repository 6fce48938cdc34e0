package routing

import "testing"

func FuzzParse(f *testing.F) {
	f.Add("image:localhost:5000/a:1")
	f.Add("host:")
	f.Fuzz(func(t *testing.T, text string) {
		if env, err := Parse(text); err == nil && env.String() != text {
			t.Fatalf("%q was taken as %q", text, env)
		}
	})
}
