package pathset

import "testing"

func TestPathsCoverFoldersAndGlobs(t *testing.T) {
	var paths Set
	for _, glob := range []string{"/p[1]/out", "/p[1]/logs/*/now.log", "/deep/**/*.json"} {
		paths.AddGlob(glob, "/p[1]")
	}
	type answers struct{ covers, beneath, beside bool }
	for path, want := range map[string]answers{
		"/p[1]":                {beneath: true},
		"/p1/out":              {},
		"/p[1]/out":            {true, true, true},
		"/p[1]/out/a/b":        {covers: true},
		"/p[1]/outer":          {beside: true},
		"/p[1]/logs/a":         {beneath: true},
		"/p[1]/logs/a/now.log": {covers: true, beside: true},
		"/p[1]/logs/a/old.log": {beside: true},
		"/p[1]/logs/a/b/c.log": {},
		"/deep/a/b/c.json":     {true, true, true},
	} {
		if got := (answers{paths.Covers(path), paths.Beneath(path), paths.Beside(path)}); got != want {
			t.Errorf("%s: %+v, want %+v", path, got, want)
		}
	}
}
