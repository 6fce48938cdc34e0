package sourceurl

import "testing"

func TestComplete(t *testing.T) {
	environ := []string{"PGHOST=/run/a b", "PGDATABASE=dev", "PGPASSWORD=p&w", "PGUSER="}
	for source, want := range map[string]string{
		"postgres:///":                       "postgres:///?host=%2Frun%2Fa%20b&dbname=dev&password=p%26w",
		"postgresql://u:own@h/shop":          "postgresql://u:own@h/shop",
		"postgres:///shop?host=h&password=x": "postgres:///shop?host=h&password=x",
		"postgres://h/shop?":                 "postgres://h/shop?password=p%26w",
		"postgres:///?service=prod":          "",
		"mysql://h":                          "mysql://h",
	} {
		if got, err := Complete(source, environ); got != want || (err != nil) != (want == "") {
			t.Errorf("%s gave %q, %v; want %q", source, got, err, want)
		}
	}
}

func TestWithoutPassword(t *testing.T) {
	for source, want := range map[string]string{
		"kv://u:p@ss@h:1/db?a=1&Password=x": "kv://u@h:1/db?a=1",
		"kv://h:1/db?sslpassword=x@y":       "kv://h:1/db",
		"kv://h:1/a@b":                      "kv://h:1/a@b",
		"/a/kv://u:p@h":                     "/a/kv://u:p@h",
		"sqlite:/a:b@c?password":            "sqlite:/a:b@c?password",
	} {
		if got := WithoutPassword(source); got != want {
			t.Errorf("%s gave %s, want %s", source, got, want)
		}
	}
}
