// Package network handles sockets, and the questions about network interfaces.
package network
