package main

import "github.com/gate/gate/gate/files"

// deliver renders a document and sends it where a flag says, if it says anywhere.
func (s *session) deliver(path string, render func() ([]byte, error)) error {
	if path == "" {
		return nil
	}
	document, err := render()
	if err != nil {
		return err
	}
	// The file may have been made since the command began.
	if contentOf(path) == otherData {
		return notAResult(path)
	}
	if path != "-" {
		return files.Save(path, document)
	}
	s.console.Out.Write(document) // the console remembers a failure
	return nil
}

// deliverAll writes the files first, so that what goes to stdout can tell of a failure to.
func (s *session) deliverAll(f outputFlags, junit func() ([]byte, error), result func() any, failed func(error)) {
	paths := []string{f.JUnit, f.JSON}
	renderers := []func() ([]byte, error){junit, func() ([]byte, error) { return files.EncodeJSON(result()) }}
	for _, toStdout := range []bool{false, true} {
		for i, path := range paths {
			if (path == "-") != toStdout {
				continue
			}
			if err := s.deliver(path, renderers[i]); err != nil {
				failed(err)
				// What was saved before the failure must not go on saying that the run passed.
				if i > 0 && contentOf(paths[0]) == earlierResult {
					s.deliver(paths[0], renderers[0])
				}
			}
		}
	}
}
