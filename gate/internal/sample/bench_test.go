package sample

import (
	"bytes"
	"testing"
)

func BenchmarkRead(b *testing.B) {
	const size = 4 << 20 // that of the largest given file that the faults read
	for name, piece := range map[string]string{
		"log":      "Mar  5 12:00:01 web sshd[412]: sent 35 bytes\n",
		"one line": "sda 35 ",
		"json":     `{"name": "sda", "sent": 35}` + "\n",
	} {
		data := bytes.Repeat([]byte(piece), size/len(piece))
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				Read(data)
			}
		})
	}
}
