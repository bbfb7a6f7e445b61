package main

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/kedge-mcp/kedge/bench/internal/load"
	"github.com/kedge-mcp/kedge/bench/internal/report"
)

// documentSuite serves a folder of Markdown files. It has no rival: the
// protocol's reference file server searches names, and not contents.
func documentSuite() suite {
	return suite{"documents", []workload{
		{"small", func(b *bench) error { return searchFolder(b, b.scaled(100)) }},
		{"large", func(b *bench) error { return searchFolder(b, b.scaled(10_000)) }},
	}}
}

// word spells a number as syllables.
func word(n uint64) string {
	const consonants, vowels = "bdfgklmnprstvz", "aiou"
	var w []byte
	for n += 56; n > 0; n /= 56 {
		w = append(w, consonants[n%56/4], vowels[n%4])
	}
	return string(w)
}

func documentPath(i int) string { return fmt.Sprintf("team%02d/note%d.md", i/100, i) }

// settling is how long after a change Kedge still reads a file again for every search.
const settling = 2 * time.Second

// needle is in the first document alone.
const needle = "The lighthouse keeper retires in Rotterdam."

// writeFolder writes documents of about 3 KB, whose words are as unevenly common as a language's.
func writeFolder(dir string, files int) error {
	words := rand.NewZipf(rand.New(rand.NewPCG(1, 2)), 1.1, 3, 50_000)
	for i := range files {
		var text strings.Builder
		for _, heading := range []string{"#", "##", "##", "##"} {
			fmt.Fprintf(&text, "%s %s %s\n\n", heading, word(words.Uint64()), word(words.Uint64()))
			for range 135 {
				text.WriteString(word(words.Uint64()) + " ")
			}
			text.WriteString("\n\n")
		}
		if i == 0 {
			text.WriteString(needle)
		}
		path := filepath.Join(dir, documentPath(i))
		if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text.String()), 0o600)); err != nil {
			return err
		}
	}
	return nil
}

func searchFolder(b *bench, files int) error {
	if len(b.among(kedge)) == 0 {
		return nil
	}
	dir := filepath.Join(b.lab.Dir, fmt.Sprint("notes", files))
	_, err := b.lab.BuildKedge()
	if err := cmp.Or(err, writeFolder(dir, files)); err != nil {
		return err
	}
	if b.duration > 0 {
		time.Sleep(settling)
	}
	const first, rare, common = "from the start to the first search's answer", "words that one file has", "words that every file has"
	search := func(query string) load.Call { return toolCall("search_documents", object{"query": query}) }
	all := map[string][]oneCall{}
	_, err = interleave(b, []string{kedge}, func(string) (none struct{}, _ error) {
		began := time.Now()
		s, err := b.serveForeign(1, func(address string) ([]string, error) { return b.kedgeServe(address, "--files", dir) })
		if err != nil {
			return none, err
		}
		cold, err := s.time(search("lighthouse keeper"), needle)
		cold.seconds = time.Since(began).Seconds()
		all[first] = append(all[first], cold)
		for began = time.Now(); err == nil; {
			few, err1 := s.time(search("lighthouse keeper"), needle)
			many, err2 := s.time(search(word(0)+" "+word(1)+" "+word(2)), word(0))
			all[rare], all[common], err = append(all[rare], few), append(all[common], many), cmp.Or(err1, err2)
			if time.Since(began) >= b.duration {
				break
			}
		}
		return none, err
	})
	if err == nil {
		b.printCalls("Documents: a search of "+report.Count(files)+" files by Kedge", []string{first, rare, common}, all)
	}
	return err
}
