// Package effects collects what the handlers see, and turns that into the effects of a result.
package effects
