// Package stress holds the load of `make stress`, as tests with the build tag stress. They use up memory and processes
// for real, so they refuse to run anywhere but in the virtual machine that .ci/hosts/run starts for them.
package stress
