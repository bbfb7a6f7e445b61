package testenv

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// nginxMain is what a system's nginx.conf provides, kept to one process and one folder.
const nginxMain = `daemon off;
master_process off;
pid nginx.pid;
error_log stderr notice;
worker_rlimit_nofile 8192;
events { worker_connections 4096; }
http {
access_log off;
client_body_temp_path body;
proxy_temp_path proxy;
fastcgi_temp_path fastcgi;
scgi_temp_path scgi;
uwsgi_temp_path uwsgi;
%s}
`

var (
	nginxExample = regexp.MustCompile("(?s)```nginx\r?\n(.*?)```")
	nginxListen  = regexp.MustCompile(`listen \d+;`)
	// nginxReplica matches the line of any replica, with its number and its options.
	nginxReplica = regexp.MustCompile(`server 10\.0\.0\.(\d):8080(.*?;)`)
)

// Nginx starts a round-robin proxy with the configuration that docs/sessions.md
// shows, and returns its URL, with no path. An upstream is a host and port, or
// a URL with no path.
func Nginx(t testing.TB, upstreams ...string) string {
	t.Helper()
	program, dir, addr := Program(t, "nginx"), t.TempDir(), FixedAddr(t)
	page, err := os.ReadFile(filepath.Join(Root(t), "docs", "sessions.md"))
	example := nginxExample.FindSubmatch(page)
	if example == nil {
		t.Fatalf("docs/sessions.md shows no nginx configuration: %v", err)
	}
	config := nginxListen.ReplaceAllString(string(example[1]), "listen "+addr+";")
	config = nginxReplica.ReplaceAllStringFunc(config, func(line string) (lines string) {
		if match := nginxReplica.FindStringSubmatch(line); match[1] == "1" {
			for _, upstream := range upstreams {
				lines += "server " + strings.TrimPrefix(upstream, "http://") + match[2]
			}
		}
		return lines
	})
	path := filepath.Join(dir, "nginx.conf")
	if err := os.WriteFile(path, fmt.Appendf(nil, nginxMain, config), 0o600); err != nil {
		t.Fatal(err)
	}
	// It reports the limit on files once it has bound its port.
	d := startDaemon(t, dir, "getrlimit", program, "-p", dir, "-c", path, "-e", "stderr")
	t.Cleanup(func() {
		if output := d.output(); t.Failed() {
			t.Logf("the end of nginx's log:\n%s", output[max(0, len(output)-4000):])
		}
	})
	return "http://" + addr
}
