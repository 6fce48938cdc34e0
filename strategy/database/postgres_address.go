package database

import (
	"cmp"
	"crypto/tls"
	"maps"
	"net"
	"net/netip"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
)

// This file reads a PostgreSQL address as psql does. The driver takes every
// parameter that it does not know for a setting of the server, which refuses it.

// postgresConfig parses an address. public stands for it in messages.
func postgresConfig(address, public string) (*pgconn.Config, error) {
	config, err := parseWithHost(address)
	if err != nil { // its text holds the address
		return nil, api.Errorf(api.ErrInvalid, "the parameters of %s cannot be used\nCheck their values, and the files that they name.", public)
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, connectWait)
	config.RuntimeParams["client_encoding"] = "UTF8"
	config.RuntimeParams["application_name"] = cmp.Or(config.RuntimeParams["application_name"], take(config, "fallback_application_name"), "snapfs")
	if err := cmp.Or(dropUnsupported(config), useKeepalives(config), useTLSVersions(config), useHostAddresses(config)); err != nil {
		return nil, err
	}
	return config, nil
}

// parseWithHost lets hostaddr stand for the host too, where the address names
// none or names a socket's directory.
func parseWithHost(address string) (*pgconn.Config, error) {
	u, err := url.Parse(address)
	if err != nil {
		return nil, err
	}
	withHost := func(host string) (*pgconn.Config, error) {
		separator := "&"
		if u.RawQuery == "" {
			separator = "?"
		}
		return pgconn.ParseConfig(strings.TrimRight(address, "?&") + separator + "host=" + url.QueryEscape(host))
	}
	query := u.Query()
	if hostaddr := query.Get("hostaddr"); hostaddr != "" && u.Hostname() == "" && query.Get("host") == "" && !query.Has("service") {
		return withHost(hostaddr)
	}
	config, err := pgconn.ParseConfig(address)
	if err == nil && config.RuntimeParams["hostaddr"] != "" && filepath.IsAbs(config.Host) {
		return withHost(config.RuntimeParams["hostaddr"])
	}
	return config, err
}

// take returns a parameter, and keeps it from the server.
func take(config *pgconn.Config, name string) string {
	value := config.RuntimeParams[name]
	delete(config.RuntimeParams, name)
	return value
}

// dropUnsupported refuses the parameters that ask for something that the driver lacks.
func dropUnsupported(config *pgconn.Config) error {
	// These only tune what is never used.
	for _, name := range []string{"gsslib", "gssdelegation", "sslcompression"} {
		take(config, name)
	}
	harmless := map[string][]string{
		"gssencmode": {"disable", "prefer"}, "load_balance_hosts": {"disable"}, "requiressl": {"0"},
		"requirepeer": nil, "sslcrl": nil, "sslcrldir": nil, "sslkeylogfile": nil, "scram_client_key": nil, "scram_server_key": nil,
		"oauth_issuer": nil, "oauth_client_id": nil, "oauth_client_secret": nil, "oauth_scope": nil,
	}
	for _, name := range slices.Sorted(maps.Keys(harmless)) {
		if value := take(config, name); value != "" && !slices.Contains(harmless[name], value) {
			return api.Errorf(api.ErrInvalid, "snapfs cannot do what the parameter %s asks for\nLeave it out of the address.", name)
		}
	}
	return nil
}

func useKeepalives(config *pgconn.Config) error {
	numbers := map[string]int{"keepalives": 1}
	for _, name := range []string{"keepalives", "keepalives_idle", "keepalives_interval", "keepalives_count"} {
		text := take(config, name)
		if text == "" {
			continue
		}
		n, err := strconv.Atoi(text)
		if err != nil {
			return api.Errorf(api.ErrInvalid, "the parameter %s must be a whole number", name)
		}
		numbers[name] = n
	}
	dialer := &net.Dialer{Timeout: config.ConnectTimeout, KeepAlive: -1, KeepAliveConfig: net.KeepAliveConfig{
		Enable:   numbers["keepalives"] != 0,
		Idle:     time.Duration(numbers["keepalives_idle"]) * time.Second,
		Interval: time.Duration(numbers["keepalives_interval"]) * time.Second,
		Count:    numbers["keepalives_count"],
	}}
	config.DialFunc = dialer.DialContext
	return nil
}

// attempts lists the ways to connect, in the order in which they are tried.
func attempts(config *pgconn.Config) []*pgconn.FallbackConfig {
	return append([]*pgconn.FallbackConfig{{Host: config.Host, Port: config.Port, TLSConfig: config.TLSConfig}}, config.Fallbacks...)
}

func useTLSVersions(config *pgconn.Config) error {
	versions := map[string]uint16{"": 0, "tlsv1": tls.VersionTLS10, "tlsv1.1": tls.VersionTLS11, "tlsv1.2": tls.VersionTLS12, "tlsv1.3": tls.VersionTLS13}
	lowest, knownLowest := versions[strings.ToLower(take(config, "ssl_min_protocol_version"))]
	highest, knownHighest := versions[strings.ToLower(take(config, "ssl_max_protocol_version"))]
	if !knownLowest || !knownHighest {
		return api.Errorf(api.ErrInvalid, "ssl_min_protocol_version and ssl_max_protocol_version take a value such as TLSv1.3")
	}
	for _, attempt := range attempts(config) {
		if attempt.TLSConfig != nil {
			attempt.TLSConfig.MinVersion = cmp.Or(lowest, attempt.TLSConfig.MinVersion)
			attempt.TLSConfig.MaxVersion = cmp.Or(highest, attempt.TLSConfig.MaxVersion)
		}
	}
	return nil
}

// useHostAddresses puts each hostaddr in the place of its host. The host's name
// has by now found the password, and is the one that the certificate must have.
func useHostAddresses(config *pgconn.Config) error {
	list := take(config, "hostaddr")
	if list == "" {
		return nil
	}
	bad := api.Errorf(api.ErrInvalid, "the parameter hostaddr must have one numeric address for each host")
	addresses, all := strings.Split(list, ","), attempts(config)
	// Some values of sslmode try each host both with TLS and without.
	perHost := 1
	if len(all) > 1 && (all[0].TLSConfig == nil) != (all[1].TLSConfig == nil) {
		perHost = 2
	}
	if len(all) != perHost*len(addresses) {
		return bad
	}
	for i, attempt := range all {
		address := addresses[i/perHost]
		if _, err := netip.ParseAddr(address); err != nil && address != "" {
			return bad
		}
		attempt.Host = cmp.Or(address, attempt.Host)
	}
	config.Host = all[0].Host
	return nil
}
