- id: gate
  name: gate the collectors
  description: Runs every gate.toml in the repository. pre-commit builds the gate.
  entry: gate test
  language: golang
  pass_filenames: false
  always_run: true

- id: gate-installed
  name: gate the collectors
  description: The same, with the gate that is on PATH.
  entry: gate test
  language: system
  pass_filenames: false
  always_run: true
