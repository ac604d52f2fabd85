package compare

import (
	"bytes"
	"regexp"
	"testing"
	"time"

	"github.com/gate/gate/gate/plan"
)

func TestIgnoreMasksEachPatternInTurn(t *testing.T) {
	digits, empty := regexp.MustCompile(`\d+`), regexp.MustCompile("")
	got, err := ignoring(digits, regexp.MustCompile("b")).Mask([]byte("a12 b"))
	if string(got) != "a<ignored> <ignored>" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	multiplying := ignoring(empty, empty, empty, empty, empty)
	if _, err := multiplying.Mask(make([]byte, 1200)); err != errTooCostly {
		t.Errorf("got %v", err)
	}
}

func TestAPatternThatTakesTooLongIsGivenUp(t *testing.T) {
	line := bytes.Repeat([]byte("a"), 5000)
	if _, err := replaceWithin(0, regexp.MustCompile("a.*b|a"), line); err != errTooCostly {
		t.Errorf("got %v", err)
	}
	if got, err := replaceWithin(time.Hour, regexp.MustCompile("a+"), line); string(got) != IgnoredMark || err != nil {
		t.Errorf("got %.20q, %v", got, err)
	}
}

func ignoring(patterns ...*regexp.Regexp) *Output {
	return &Output{Output: plan.Output{Ignore: patterns}}
}
