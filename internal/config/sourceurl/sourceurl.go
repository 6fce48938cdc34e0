// Package sourceurl handles a source that is a database URL: it fills in what the
// caller's PG* variables say, and removes passwords before the URL is stored.
package sourceurl

import (
	"net/url"
	"slices"
	"strings"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/sys/environ"
)

// postgresVariables gives the parameter for which each variable stands.
func postgresVariables() [][2]string {
	return [][2]string{
		{"PGHOST", "host"}, {"PGHOSTADDR", "hostaddr"}, {"PGPORT", "port"}, {"PGDATABASE", "dbname"}, {"PGUSER", "user"},
		{"PGPASSWORD", "password"}, {"PGPASSFILE", "passfile"}, {"PGSERVICE", "service"}, {"PGSERVICEFILE", "servicefile"},
		{"PGOPTIONS", "options"}, {"PGTZ", "timezone"}, {"PGAPPNAME", "application_name"}, {"PGCONNECT_TIMEOUT", "connect_timeout"},
		{"PGSSLMODE", "sslmode"}, {"PGSSLKEY", "sslkey"}, {"PGSSLPASSWORD", "sslpassword"}, {"PGSSLCERT", "sslcert"},
		{"PGSSLCERTMODE", "sslcertmode"}, {"PGSSLROOTCERT", "sslrootcert"}, {"PGSSLSNI", "sslsni"}, {"PGSSLNEGOTIATION", "sslnegotiation"},
		{"PGTARGETSESSIONATTRS", "target_session_attrs"}, {"PGCHANNELBINDING", "channel_binding"}, {"PGREQUIREAUTH", "require_auth"},
		{"PGMINPROTOCOLVERSION", "min_protocol_version"}, {"PGMAXPROTOCOLVERSION", "max_protocol_version"},
	}
}

// Complete adds to a PostgreSQL address what the variables in env say and it
// does not. The store's owner, which connects, has an environment of its own.
func Complete(source string, env []string) (string, error) {
	u, err := url.Parse(source)
	if err != nil || u.Opaque != "" || u.Scheme != "postgres" && u.Scheme != "postgresql" {
		return source, nil
	}
	query := u.Query()
	_, hasPassword := u.User.Password()
	given := map[string]bool{
		"host": u.Hostname() != "", "port": u.Port() != "", "user": u.User.Username() != "", "password": hasPassword,
		"dbname": strings.Trim(u.Path, "/") != "" || query.Has("database"), "sslmode": query.Has("ssl"),
	}
	service := query.Has("service") || environ.List(env).Get("PGSERVICE") != ""
	for _, pair := range postgresVariables() {
		value, parameter := environ.List(env).Get(pair[0]), pair[1]
		if value == "" || given[parameter] || query.Has(parameter) {
			continue
		}
		// A service's file overrides a variable but not a parameter, so turning the variable
		// into a parameter would change which one counts.
		if service && slices.Contains([]string{"host", "hostaddr", "port", "dbname", "user", "options", "sslmode"}, parameter) {
			return "", api.Errorf(api.ErrInvalid, "a service is named and %s is set, so it is unclear which counts\nUnset it, or write %s in the address.", pair[0], parameter)
		}
		separator := "?"
		if source = strings.TrimRight(source, "?&"); strings.Contains(source, "?") {
			separator = "&"
		}
		// Not every reader of such addresses takes + for a space.
		source += separator + parameter + "=" + strings.ReplaceAll(url.QueryEscape(value), "+", "%20")
	}
	return source, nil
}

// WithoutVariables removes what [Complete] reads from env. A daemon that
// kept them would send later callers to the database of its first.
func WithoutVariables(env []string) []string {
	return slices.DeleteFunc(env, func(variable string) bool {
		return slices.ContainsFunc(postgresVariables(), func(pair [2]string) bool { return strings.HasPrefix(variable, pair[0]+"=") })
	})
}

// Resembles reports whether source looks like an address, well formed or not.
func Resembles(source string) bool {
	return strings.Contains(source, "://") || strings.Contains(strings.ToLower(source), "password=")
}

// WithoutPassword removes a password from before a URL's host, and from its
// parameters. The rest stays as it was written.
func WithoutPassword(source string) string {
	scheme, rest, isURL := strings.Cut(source, "://")
	if !isURL || strings.Contains(scheme, "/") {
		return source
	}
	rest, query, _ := strings.Cut(rest, "?")
	host, _, _ := strings.Cut(rest, "/")
	if at := strings.LastIndexByte(host, '@'); at >= 0 {
		user, _, _ := strings.Cut(host[:at], ":")
		rest = user + rest[at:]
	}
	query = strings.Join(slices.DeleteFunc(strings.Split(query, "&"), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return strings.Contains(strings.ToLower(name), "passw")
	}), "&")
	return strings.TrimSuffix(scheme+"://"+rest+"?"+query, "?")
}
