package census_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/gate/gate/census"
)

func Example() {
	dir, _ := os.MkdirTemp("", "example-")
	defer os.RemoveAll(dir)

	before, err := census.Take(context.Background(), []string{dir}, census.Options{})
	if err != nil {
		log.Fatal(err)
	}
	os.WriteFile(filepath.Join(dir, "state.json"), []byte("{}"), 0o644)
	after, err := census.Take(context.Background(), []string{dir}, census.Options{})
	if err != nil {
		log.Fatal(err)
	}

	// No change means "unchanged" only if neither census has gaps.
	fmt.Println("gaps:", len(before.Gaps())+len(after.Gaps()))
	for _, change := range census.Compare(before, after) {
		fmt.Println(change.Kind, filepath.Base(change.Path))
	}
	// Output:
	// gaps: 0
	// created state.json
}
