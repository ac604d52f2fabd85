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

// documents renders a result in each form. Each is asked again after a failure, and must then tell of that.
type documents struct {
	page, junit func() ([]byte, error)
	json        func() any
}

// deliverAll writes the files first, so that what goes to stdout can tell of a failure to.
func (s *session) deliverAll(f outputFlags, d documents, failed func(error)) {
	paths := []string{f.HTML, f.JUnit, f.JSON}
	renderers := []func() ([]byte, error){
		func() ([]byte, error) {
			if holdsOtherResult(f.HTML) {
				return nil, notAPage(f.HTML)
			}
			return d.page()
		},
		d.junit,
		func() ([]byte, error) { return files.EncodeJSON(d.json()) },
	}
	for _, toStdout := range []bool{false, true} {
		var saved []int
		for i, path := range paths {
			if (path == "-") != toStdout {
				continue
			}
			err := s.deliver(path, renderers[i])
			if err == nil {
				saved = append(saved, i)
				continue
			}
			failed(err)
			// What was saved before the failure must not go on saying that the run passed.
			for _, i := range saved {
				if contentOf(paths[i]) == earlierResult {
					s.deliver(paths[i], renderers[i])
				}
			}
		}
	}
}
