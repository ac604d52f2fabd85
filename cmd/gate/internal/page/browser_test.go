package page

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/gate/gate/gate/verdict"
)

// faintText lists the elements whose text has less contrast than WCAG's level AA asks for.
const faintText = `(() => {
	const parts = colour => colour.match(/[\d.]+/g).map(Number);
	const light = colour => parts(colour).slice(0, 3).map(c => c / 255)
		.map(c => c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4)
		.reduce((sum, c, i) => sum + c * [0.2126, 0.7152, 0.0722][i], 0.05);
	const behind = e => {
		const colour = getComputedStyle(e).backgroundColor;
		return parts(colour)[3] === 0 ? behind(e.parentElement) : colour;
	};
	return [...new Set([...document.body.querySelectorAll("*")].filter(e => {
		const ratio = light(getComputedStyle(e).color) / light(behind(e));
		return [...e.childNodes].some(n => n.nodeType === Node.TEXT_NODE && n.data.trim()) && Math.max(ratio, 1 / ratio) < 4.5;
	}).map(e => e.tagName + "." + e.className))];
})()`

func TestInChromium(t *testing.T) {
	b := startBrowser(t)
	expect := func(what, expression, want string) {
		t.Helper()
		if got := b.ask(expression); got != want {
			t.Errorf("%s: got %s, want %s", what, got, want)
		}
	}
	pages := hostilePages(t)
	pages["pass"], pages["failure"] = rendered(t)(Verdict(passing(""))), rendered(t)(Verdict(failing("")))
	pages["repository"] = rendered(t)(Plans(repository(6, 2), verdict.Fail))
	for name, page := range pages {
		b.open(page)
		expect(name+": what could run or load",
			`document.querySelectorAll("script, img, link, iframe, [src], [style]").length`, "0")
		expect(name+": unfolding", `document.querySelectorAll("details").forEach(d => d.open = true)`, "")
		for scheme, colour := range map[string]string{"light": `"rgb(255, 255, 255)"`, "dark": `"rgb(17, 20, 24)"`} {
			b.screen(360, 740, scheme)
			expect(name+": the background", `getComputedStyle(document.body).backgroundColor`, colour)
			expect(name+": the width", `document.documentElement.scrollWidth <= document.documentElement.clientWidth`,
				"true")
			expect(name+": faint text in "+scheme, faintText, "[]")
		}
		if requests, complaints := b.seen("Network.requestWillBeSent"), b.seen("Log.entryAdded"); len(requests) != 1 ||
			complaints != nil {
			t.Errorf("%s: the requests are %s, and the browser logged %s", name, requests, complaints)
		}
	}

	b.open(pages["failure"])
	expect("what to do is on a phone's first screen",
		`document.querySelector(".next").getBoundingClientRect().bottom < 740`, "true")
	expect("each colour of the grid has a sign of its own",
		`new Set([...document.querySelectorAll(".grid td[class]")].map(c => c.className + c.innerText)).size === 4 &&
		 new Set([...document.querySelectorAll(".grid td[class]")].map(c => c.innerText)).size === 4`, "true")
	const sideBySide = `new Set([...document.querySelector(".pair").children].map(f => f.offsetTop)).size === 1`
	expect("side by side on a phone", sideBySide, "false")
	b.screen(1200, 800, "light")
	expect("side by side on a desk", sideBySide, "true")

	var asked atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { asked.Add(1) }))
	defer server.Close()
	b.ask(fmt.Sprintf(`new Promise(done => Object.assign(new Image(), {onload: done, onerror: done, src: %q})).then(() => 0)`, server.URL))
	if asked.Load() != 0 {
		t.Error("the page's policy lets a request through")
	}

	b.open(rendered(t)(Plans(repository(2000, 20), verdict.Fail)))
	expect("the first row", `document.querySelector(".rows tbody th").innerText`, `"collectors/1980/gate.toml"`)
	expect("a name unfolds its report", `(async () => {
		const link = document.querySelectorAll(".rows a")[15], report = document.querySelector(link.hash).closest("details");
		const wasOpen = report.open;
		await new Promise(done => { onhashchange = done; link.click(); });
		return [wasOpen, report.open];
	})()`, "[false,true]")
}

// BenchmarkLoad opens the page of 2,000 plans, up to its first frame after loading.
func BenchmarkLoad(b *testing.B) {
	for _, failures := range []int{20, 2000} {
		b.Run(fmt.Sprint(failures, "-of-2000-fail"), func(b *testing.B) {
			tab, page := startBrowser(b), rendered(b)(Plans(repository(2000, failures), verdict.Fail))
			tab.screen(1200, 800, "light")
			for b.Loop() {
				tab.open(page)
				tab.ask(`new Promise(done => requestAnimationFrame(() => done(document.body.offsetHeight)))`)
			}
		})
	}
}
