package kedge_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/kedge-mcp/kedge/internal/expect"
	"github.com/kedge-mcp/kedge/internal/revision"
)

const module = "github.com/kedge-mcp/kedge"

// knowRevisions says why each of these packages may import internal/revision.
var knowRevisions = map[string]string{
	"internal/adapter":          "it is the server's era adapter",
	"client":                    "it is the client's era adapter",
	"client/internal/transport": "Streamable HTTP is not the same in the two eras",
	"internal/jsonrpc":          "the parser allocates nothing for the stateless era's names in _meta",
	"internal/upstream":         "a handshake-era process cannot be shared as a stateless one can",
	"internal/check/probe":      "it speaks each era by hand",
	"kedgetest":                 "it runs a test in every revision",
}

func TestImportsPointDown(t *testing.T) {
	rows, unused := readLayers(t), readLayers(t)
	for _, f := range productFiles(t) {
		from := rows.unitOf(f.pkg)
		if from == "" {
			t.Errorf("%s is in no row of docs/architecture.md", f.name)
			continue
		}
		delete(unused, from)
		for _, pkg := range f.imports() {
			if to := rows.unitOf(pkg); to != "" && to != from && rows[to] <= rows[from] {
				t.Errorf("%s imports %s, which is not below it in docs/architecture.md", f.name, pkg)
			}
		}
	}
	for unit := range unused {
		t.Errorf("docs/architecture.md names %s, which has no code", unit)
	}
}

func TestRevisionNumbersAreInOnePlace(t *testing.T) {
	for _, f := range productFiles(t) {
		ast.Inspect(f.syntax, func(n ast.Node) bool {
			if literal, ok := n.(*ast.BasicLit); ok && f.pkg != "internal/revision" {
				for _, r := range revision.All {
					if strings.Contains(literal.Value, string(r)) {
						t.Errorf("%s spells out %s; ask internal/revision", f.name, r)
					}
				}
			}
			return true
		})
	}
}

func TestFewPackagesKnowRevisions(t *testing.T) {
	unused := maps.Clone(knowRevisions)
	for _, f := range productFiles(t) {
		if slices.Contains(f.imports(), "internal/revision") {
			if knowRevisions[f.pkg] == "" {
				t.Errorf("%s imports internal/revision; leave the difference to an era adapter", f.name)
			}
			delete(unused, f.pkg)
		}
	}
	for pkg := range unused {
		t.Errorf("%s does not import internal/revision; take it off the list", pkg)
	}
}

func TestLibraryCompilesNoBackEnd(t *testing.T) {
	deps := string(expect.Must(exec.CommandContext(t.Context(), "go", "list", "-deps", ".", "./client", "./mcp", "./auth", "./audit").Output()))
	expect.InOrder(t, deps, "kedge/auth\n")
	expect.Lacks(t, deps, "sqlite", "redis", "pgx", "lestrrat", "jwx", "jwt", "oauth2", "telemetry", "prometheus", "cobra")
}

// layers gives the row of each unit in the manual's table, counted from the top.
type layers map[string]int

func readLayers(t *testing.T) layers {
	t.Helper()
	_, table, _ := strings.Cut(string(expect.Must(os.ReadFile("docs/architecture.md"))), "| Packages | Job |\n")
	table, _, _ = strings.Cut(table, "\n\n")
	rows, quoted := layers{}, regexp.MustCompile("`(.+?)`")
	for row, line := range strings.Split(table, "\n") {
		units, _, _ := strings.Cut(line, " | ")
		for _, unit := range quoted.FindAllStringSubmatch(units, -1) {
			rows[unit[1]] = row
		}
	}
	if len(rows) == 0 {
		t.Fatal("docs/architecture.md has no table of packages")
	}
	return rows
}

// unitOf returns the most specific unit that holds pkg, or "".
func (l layers) unitOf(pkg string) string {
	if _, named := l[pkg]; named {
		return pkg
	}
	for ; pkg != "."; pkg = path.Dir(pkg) {
		if _, named := l[pkg+"/…"]; named {
			return pkg + "/…"
		}
	}
	return ""
}

// A sourceFile's pkg is its folder, or "kedge" for the top one.
type sourceFile struct {
	name, pkg string
	syntax    *ast.File
}

// productFiles parses all of this module but its tests, for every platform.
func productFiles(t *testing.T) (files []sourceFile) {
	t.Helper()
	err := fs.WalkDir(os.DirFS("."), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
			return err
		case entry.IsDir() && outsideModule(name):
			return fs.SkipDir
		case strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go"):
			f := sourceFile{name: name, pkg: shortName(path.Join(module, path.Dir(name)))}
			f.syntax, err = parser.ParseFile(token.NewFileSet(), name, nil, parser.SkipObjectResolution)
			files = append(files, f)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func outsideModule(dir string) bool {
	_, err := os.Stat(dir + "/go.mod")
	base := path.Base(dir)
	return err == nil || base[0] == '.' || base == "testdata" || base == "node_modules"
}

// imports returns the packages of this module that f imports.
func (f sourceFile) imports() (pkgs []string) {
	for _, spec := range f.syntax.Imports {
		if pkg := strings.Trim(spec.Path.Value, `"`); strings.HasPrefix(pkg+"/", module+"/") {
			pkgs = append(pkgs, shortName(pkg))
		}
	}
	return pkgs
}

func shortName(pkg string) string {
	if pkg == module {
		return "kedge"
	}
	return strings.TrimPrefix(pkg, module+"/")
}
