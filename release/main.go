// Release builds the kedge command, statically linked, for each platform named
// or for all six. Run it at the top of the checkout:
//
//	go run ./release [-o FOLDER] [OS/ARCH…]
package main

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

var all = []string{"linux/amd64", "linux/arm64", "darwin/amd64", "darwin/arm64", "windows/amd64", "windows/arm64"}

func main() {
	log.SetFlags(0)
	out := flag.String("o", "dist", "write the programs and their SHA256SUMS to this `folder`")
	flag.Parse()
	platforms := flag.Args()
	if len(platforms) == 0 {
		platforms = all
	}
	var sums []byte
	for _, platform := range platforms {
		file, err := build(platform, *out)
		if err != nil {
			log.Fatalf("release: %s: %v", platform, err)
		}
		program, err := os.ReadFile(file)
		if err != nil {
			log.Fatal(err)
		}
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(program), filepath.Base(file))
		fmt.Printf("%s  %.1f MB\n", file, float64(len(program))/1e6)
	}
	if err := os.WriteFile(filepath.Join(*out, "SHA256SUMS"), sums, 0o644); err != nil {
		log.Fatal(err)
	}
}

func build(platform, out string) (file string, err error) {
	system, arch, ok := strings.Cut(platform, "/")
	if !ok || system == "" || arch == "" {
		return "", fmt.Errorf("write a platform as OS/ARCH, such as %s", all[0])
	}
	if file = filepath.Join(out, "kedge-"+system+"-"+arch); system == "windows" {
		file += ".exe"
	}
	cmd := exec.Command("go", "build", "-trimpath", "-buildvcs=auto", "-ldflags=-s -w", "-o", file, "./cmd/kedge")
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+arch)
	cmd.Stderr = os.Stderr
	return file, cmd.Run()
}
