package redis

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"regexp"
	"strconv"
	"strings"
)

// settings are what a URL says.
type settings struct {
	addr           string
	user, password string
	db             int
	tls            *tls.Config
	prefix         string
}

var validPrefix = regexp.MustCompile(`^[\w.:-]{1,100}$`)

// parseURL quotes nothing in its errors: when a password is not escaped, any
// part of the URL may be a piece of it.
func parseURL(text string) (*settings, error) {
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" || u.Scheme != "redis" && u.Scheme != "rediss" ||
		strings.Contains(u.Path+u.RawQuery+u.Fragment, "@") {
		return nil, errors.New("the Redis URL must have the form redis[s]://[user:password@]host[:port][/database]; in a password, write / ? # % as %2F %3F %23 %25")
	}
	s := &settings{addr: net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "6379")), prefix: "kedge"}
	var hasPassword bool
	s.user = u.User.Username()
	if s.password, hasPassword = u.User.Password(); s.user != "" && !hasPassword {
		return nil, errors.New("the Redis URL has a user and no password; write user:password@host, or :password@host")
	}
	if s.db, err = strconv.Atoi(cmp.Or(strings.Trim(u.Path, "/"), "0")); err != nil || s.db < 0 {
		return nil, errors.New("the path of the Redis URL must be a database number, such as /0")
	}
	if u.Scheme == "rediss" {
		// The nodes of a cluster are found by address, and hold this name's certificate.
		s.tls = &tls.Config{ServerName: u.Hostname()}
	}
	return s, s.apply(u.RawQuery)
}

func (s *settings) apply(rawQuery string) error {
	query, err := url.ParseQuery(rawQuery)
	if query.Has("prefix") {
		if s.prefix = query.Get("prefix"); !validPrefix.MatchString(s.prefix) {
			return errors.New("the prefix in the Redis URL must be 1 to 100 letters, digits or . : _ -")
		}
	}
	if query.Has("ca") {
		if err := s.trust(query.Get("ca")); err != nil {
			return err
		}
	}
	query.Del("prefix")
	query.Del("ca")
	if err != nil || len(query) > 0 {
		return errors.New("the Redis URL takes only the parameters prefix and ca; a cluster is recognised without one")
	}
	return nil
}

func (s *settings) trust(path string) error {
	if s.tls == nil {
		return errors.New("the Redis URL names a ca but does not use TLS; begin it with rediss://")
	}
	certificates, err := os.ReadFile(path)
	if err != nil {
		return fmt.Errorf("the ca in the Redis URL: %w", err)
	}
	s.tls.RootCAs = x509.NewCertPool()
	if !s.tls.RootCAs.AppendCertsFromPEM([]byte(strings.TrimPrefix(string(certificates), "\ufeff"))) {
		return fmt.Errorf("the ca in the Redis URL: %s holds no certificate in PEM form", path)
	}
	return nil
}
