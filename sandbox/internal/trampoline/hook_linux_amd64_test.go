package trampoline

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
	"unsafe"
)

// Package sandbox has the tests that run the code.

func TestTheCodeAndItsRulesFitThePage(t *testing.T) {
	start := uintptr(unsafe.Pointer(codeAddress()))
	if last := runtime.FuncForPC(start + codeBytes - 1); last != nil && last.Entry() == start {
		t.Errorf("the code is longer than %d bytes", codeBytes)
	}
	rules := Rules{Devices: map[uint64]uint64{}}
	for i := range 1000 {
		rules.Devices[uint64(i+1)] = 1
		rules.Library = append(rules.Library, "/"+strings.Repeat("x", i%7))
	}
	page := New(rules)
	content := &page.content
	if len(page.Place(1).Data) > PageBytes || content.devices[maxDevices][0] != 0 ||
		!strings.HasSuffix(string(content.library[:]), "\x00\x00") {
		t.Error("the page is too long, or one of its lists has no end")
	}
}

func TestEndingsThatCannotBeKeptRuleThePageOut(t *testing.T) {
	var many []string
	for i := range maxEndings + 1 {
		many = append(many, fmt.Sprintf("%02x", i))
	}
	if New(Rules{Endings: many}) != nil || New(Rules{Endings: []string{"x"}}) != nil ||
		New(Rules{Endings: many[1:]}) == nil {
		t.Error("a page is made without all its endings, or is not made although they fit")
	}
}

func TestOnlyAKnownSiteWithinReachIsHooked(t *testing.T) {
	const address, known = 0x7f00_0000_0000, "\xca\xb8\x06\x01\x00\x00\x0f\x05"
	site := Site{Number: sysFstatat, End: address + 1<<20}
	for code, want := range map[string]bool{
		known:                              true,
		"\xfe\xbf\x9c\xff\xff\xff\x0f\x05": true, // mov $AT_FDCWD, %edi
		known[1:]:                          false,
		"\x41\xb8\x06\x01\x00\x00\x0f\x05": false, // mov $262, %r8d
		"\xca\xb8\x05\x00\x00\x00\x0f\x05": false, // another call's number
		"\x48\x8b\x44\x24\x08\x90\x0f\x05": false, // the number comes from memory
	} {
		if site.Fits([]byte(code)) != want {
			t.Errorf("Fits(%x) is not %t", code, want)
		}
	}
	page := New(Rules{})
	page.Place(address)
	for _, far := range []uint64{0x40_1000, address + 1<<31, address - 1<<31} {
		if _, _, ok := page.Hook(Site{Number: sysFstatat, End: far}, []byte(known)); ok {
			t.Errorf("a site at %#x was hooked", far)
		}
	}
	for i := range maxEntries + 1 {
		if entry, _, ok := page.Hook(site, []byte(known)); ok != (i < maxEntries) || len(entry.Data) > entryBytes {
			t.Errorf("site %d: %t, with an entry of %d bytes", i, ok, len(entry.Data))
		}
	}
}
