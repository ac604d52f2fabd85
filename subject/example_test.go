package subject_test

import (
	"context"
	"fmt"
	"log"

	"github.com/gate/gate/subject"
	"github.com/gate/gate/subject/lang"
)

func Example() {
	// The byte 0xe9 is an accented letter in Latin-1, and is not valid in UTF-8.
	for _, source := range []string{"# coding: latin-1\nname = 'caf\xe9'\n", "name = 'caf\xe9'\n"} {
		options := lang.Options{Source: []byte(source)}
		language, _ := subject.Choose("collector.py", options)
		reading, err := language.Read(context.Background(), "collector.py", options)
		switch {
		case err != nil:
			log.Fatal(err)
		case reading.Refusal != nil:
			fmt.Println("refused:", reading.Refusal.Code)
		default:
			fmt.Println("starts, read as", reading.Encoding)
		}
	}
	// Output:
	// starts, read as iso-8859-1
	// refused: undecodable
}
