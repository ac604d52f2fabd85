package check

import (
	"bytes"
	"regexp"
	"testing"
	"time"
)

func TestIgnoreMasksEachPatternInTurn(t *testing.T) {
	digits, empty := regexp.MustCompile(`\d+`), regexp.MustCompile("")
	got, err := Output{Ignore: []*regexp.Regexp{digits, regexp.MustCompile("b")}}.mask([]byte("a12 b"))
	if string(got) != "a<ignored> <ignored>" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	multiplying := Output{Ignore: []*regexp.Regexp{empty, empty, empty, empty, empty}}
	if _, err := multiplying.mask(make([]byte, 1200)); err != errTooCostly {
		t.Errorf("got %v", err)
	}
}

func TestAPatternThatTakesTooLongIsGivenUp(t *testing.T) {
	line := bytes.Repeat([]byte("a"), 5000)
	if _, err := replaceWithin(0, regexp.MustCompile("a.*b|a"), line); err != errTooCostly {
		t.Errorf("got %v", err)
	}
	if got, err := replaceWithin(time.Hour, regexp.MustCompile("a+"), line); string(got) != ignoredMark || err != nil {
		t.Errorf("got %.20q, %v", got, err)
	}
}
