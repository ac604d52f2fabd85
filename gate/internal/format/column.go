package format

// chunkLength is the number of items in each full chunk of a column.
const chunkLength = 1 << 13

// A column is a list that grows in chunks. A slice of millions of items would be copied each time that it grew,
// and the copies would take several times the address space of the items.
type column[T any] struct {
	chunks [][]T
	length int
}

func (c *column[T]) at(i int) *T { return &c.chunks[uint(i)/chunkLength][uint(i)%chunkLength] }

func (c *column[T]) add(items ...T) {
	for _, item := range items {
		chunk, i := c.length/chunkLength, c.length%chunkLength
		if chunk == len(c.chunks) {
			// The first chunk starts empty, because most outputs are small.
			c.chunks = append(c.chunks, make([]T, 0, min(chunk, 1)*chunkLength))
		}
		c.chunks[chunk] = append(c.chunks[chunk][:i], item)
		c.length++
	}
}
