package check

import (
	"regexp"
	"testing"
)

func TestIgnoreMasksEachPatternInTurn(t *testing.T) {
	digits, empty := regexp.MustCompile(`\d+`), regexp.MustCompile("")
	got, err := Output{Ignore: []*regexp.Regexp{digits, regexp.MustCompile("b")}}.mask([]byte("a12 b"))
	if string(got) != "a<ignored> <ignored>" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	multiplying := Output{Ignore: []*regexp.Regexp{empty, empty, empty, empty, empty}}
	if _, err := multiplying.mask(make([]byte, 1200)); err != errMarksMultiply {
		t.Errorf("got %v", err)
	}
}
