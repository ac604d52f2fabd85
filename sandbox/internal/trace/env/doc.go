// Package env holds what all handlers share: the facts about the sandbox, and the steps that several of them take.
package env
