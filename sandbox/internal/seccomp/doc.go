// Package seccomp builds and installs seccomp filters, and answers their notifications. It holds no policy.
package seccomp
