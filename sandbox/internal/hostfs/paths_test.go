package hostfs

import "testing"

func TestResolveWalksAsTheKernelDoes(t *testing.T) {
	links := map[string]string{"/a/up": "../b/c", "/a/abs": "/x", "/loop": "loop"}
	readLink := func(path string) (string, bool) {
		target, ok := links[path]
		return target, ok
	}
	for _, c := range []struct {
		path       string
		followLast bool
		want       string
	}{
		{"/a/up/../d", false, "/b/d"},
		{"/a/abs", true, "/x"},
		{"/a/abs", false, "/a/abs"},
		{"/a/abs/", false, "/x"},
		{"/../a/.//new", true, "/a/new"},
		{"/loop", true, "/loop"},
		{"/a/..", true, "/"},
	} {
		if got := ResolveWith(c.path, c.followLast, readLink); got != c.want {
			t.Errorf("resolve(%q, %t) = %q, want %q", c.path, c.followLast, got, c.want)
		}
	}
}

func TestWithinTakesWholeNames(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{"/a/b", "/a"}: true, {"/a", "/a"}: true, {"/a", "/"}: true, {"/ab", "/a"}: false, {"/a", "/a/b"}: false,
		{"/a", ""}: false,
	} {
		if Within(pair[0], pair[1]) != want {
			t.Errorf("within%q is not %t", pair, want)
		}
	}
}
