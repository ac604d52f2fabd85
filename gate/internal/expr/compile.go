package expr

import (
	"math/big"
	"slices"

	"github.com/go-python/gpython/ast"
	"github.com/go-python/gpython/py"
)

// maxSyntaxDepth is about where CPython's parser gives up.
const maxSyntaxDepth = 180

// A compiler turns a tree into code, and panics with a rejection at what it does not support.
type compiler struct {
	printer printer
	scope   *scope
	uses    []string
	depth   int
}

// A scope is the compile-time side of a frame.
type scope struct {
	names []string
	bound int // how many of names have a value at the point being compiled
	outer *scope
}

// A compileFunc compiles an operand, either plainly or so that a failure shows it.
type compileFunc func(ast.Expr) code

func constant(value any) code { return func(*machine, *frame) any { return value } }

// metered compiles one level of the tree, which costs a step each time it runs.
func (c *compiler) metered(compile func() code) code {
	c.depth++
	if c.depth > maxSyntaxDepth {
		reject("the expression is nested more than %d deep; split it into several", maxSyntaxDepth)
	}
	run := compile()
	c.depth--
	return func(m *machine, f *frame) any {
		m.spend(1)
		return run(m, f)
	}
}

func (c *compiler) value(node ast.Expr) code {
	if node == nil {
		return constant(nil)
	}
	return c.metered(func() code { return c.dispatch(node) })
}

func (c *compiler) dispatch(node ast.Expr) code {
	switch n := node.(type) {
	case *ast.Num:
		return constant(number(n.N))
	case *ast.Str:
		return constant(string(n.S))
	case *ast.NameConstant:
		return constant(singleton(n))
	case *ast.Name:
		return c.name(string(n.Id))
	case *ast.BoolOp:
		return c.boolean(n, c.value, false)
	case *ast.UnaryOp:
		return c.unary(n, c.value)
	case *ast.BinOp:
		return c.binary(n, c.value)
	case *ast.Compare:
		return c.comparison(n, c.value)
	case *ast.IfExp:
		return conditional(c.value(n.Test), c.value(n.Body), c.value(n.Orelse))
	case *ast.Subscript:
		return c.subscript(n)
	case *ast.Call:
		return c.call(n, c.value)
	case *ast.List:
		return c.display(n.Elts, func(_ *machine, items []any) any { return items })
	case *ast.Tuple:
		return c.display(n.Elts, func(_ *machine, items []any) any { return tuple(items) })
	case *ast.Set:
		return c.display(n.Elts, func(m *machine, items []any) any { return m.newSet(items) })
	case *ast.Dict:
		return c.dictDisplay(n)
	case *ast.GeneratorExp, *ast.ListComp, *ast.SetComp, *ast.DictComp:
		return c.comprehension(node, c.value, c.value)
	case *ast.Attribute:
		c.method(n)
		reject("the method %s is not called; write .%s(...)", n.Attr, n.Attr)
	case *ast.Lambda:
		reject("lambda is supported only as key= and as the function of map or filter")
	case *ast.Starred:
		reject("unpacking with * is not supported; join lists with +, or take a slice")
	case *ast.Ellipsis:
		reject("... is not supported; write out the value")
	}
	panic(rejection("yield is not supported; use a comprehension"))
}

func singleton(n *ast.NameConstant) any {
	if b, ok := n.Value.(py.Bool); ok {
		return bool(b)
	}
	return nil
}

func number(literal py.Object) any {
	switch n := literal.(type) {
	case py.Int:
		return int64(n)
	case py.Float:
		return float64(n)
	case *py.BigInt:
		if (*big.Int)(n).BitLen() > maxDecimalBits {
			reject("an integer in the expression is too long; write it as a power")
		}
		return shrink((*big.Int)(n))
	}
	panic(rejection("complex numbers are not supported; use floats"))
}

// variable finds a name that a comprehension or lambda binds.
func (c *compiler) variable(name string) (hops, slot int, ok bool) {
	for s := c.scope; s != nil; s, hops = s.outer, hops+1 {
		slot = slices.Index(s.names, name)
		if slot >= s.bound {
			reject(`%s is used before the "for" that sets it`, name)
		} else if slot >= 0 {
			return hops, slot, true
		}
	}
	return 0, 0, false
}

func (c *compiler) name(name string) code {
	if hops, slot, ok := c.variable(name); ok {
		return func(_ *machine, f *frame) any {
			for range hops {
				f = f.outer
			}
			return f.variables[slot]
		}
	}
	if isClassName(name) {
		return constant(class(name))
	}
	if !isInputName(name) {
		c.builtin(name)
		reject("the function %s is not called; write %s(...)", name, name)
	}
	if !slices.Contains(c.uses, name) {
		c.uses = append(c.uses, name)
	}
	slot := slices.Index(c.uses, name)
	return func(m *machine, _ *frame) any {
		if _, missing := m.inputs[slot].(unbound); missing {
			panic(raise("NameError", "name '%s' is not defined", name))
		}
		return m.inputs[slot]
	}
}

func isInputName(name string) bool { return name == "text" || name == "lines" || name == "data" }

func isClassName(name string) bool {
	switch name {
	case "bool", "int", "float", "str", "list", "tuple", "dict", "set":
		return true
	}
	return false
}

func compileAll(nodes []ast.Expr, compile compileFunc) []code {
	codes := make([]code, len(nodes))
	for i, node := range nodes {
		codes[i] = compile(node)
	}
	return codes
}

func runAll(codes []code, m *machine, f *frame) []any {
	values := make([]any, len(codes))
	for i, run := range codes {
		values[i] = run(m, f)
	}
	return values
}

// boolean compiles "and" or "or". With forget, only the deciding operand leaves its parts behind.
func (c *compiler) boolean(n *ast.BoolOp, operand compileFunc, forget bool) code {
	operands, decisive := compileAll(n.Values, operand), n.Op == ast.Or
	return func(m *machine, f *frame) (value any) {
		mark := len(m.parts)
		for _, run := range operands {
			value = run(m, f)
			if truth(value) == decisive {
				break
			}
			if forget {
				m.parts = m.parts[:mark]
			}
		}
		return value
	}
}

func conditional(test, yes, no code) code {
	return func(m *machine, f *frame) any {
		if truth(test(m, f)) {
			return yes(m, f)
		}
		return no(m, f)
	}
}

func (c *compiler) unary(n *ast.UnaryOp, operand compileFunc) code {
	run := operand(n.Operand)
	return func(m *machine, f *frame) any { return m.unary(n.Op, run(m, f)) }
}

func (c *compiler) binary(n *ast.BinOp, operand compileFunc) code {
	if _, literal := n.Left.(*ast.Str); literal && n.Op == ast.Modulo {
		reject("%s", errPercentFormat)
	}
	if n.Op == ast.BitOr && (c.isClass(n.Left) || c.isClass(n.Right)) {
		reject("%s", errClassUnion)
	}
	left, right := operand(n.Left), operand(n.Right)
	return func(m *machine, f *frame) any { return m.binary(n.Op, left(m, f), right(m, f)) }
}

func (c *compiler) isClass(node ast.Expr) bool {
	name, ok := node.(*ast.Name)
	if !ok {
		return false
	}
	_, _, shadowed := c.variable(string(name.Id))
	return !shadowed && isClassName(string(name.Id))
}

func (c *compiler) comparison(n *ast.Compare, operand compileFunc) code {
	nodes := append([]ast.Expr{n.Left}, n.Comparators...)
	isSingleton := func(node ast.Expr) bool {
		_, ok := node.(*ast.NameConstant)
		return ok || c.isClass(node)
	}
	for i, op := range n.Ops {
		// Whether two equal numbers or strings are one object is an accident of the interpreter.
		if (op == ast.Is || op == ast.IsNot) && !slices.ContainsFunc(nodes[i:i+2], isSingleton) {
			reject(`"is" needs None, True, False or a type on one side; compare values with ==`)
		}
	}
	operands := compileAll(nodes, operand)
	return func(m *machine, f *frame) any {
		left := operands[0](m, f)
		for i, op := range n.Ops {
			right := operands[i+1](m, f)
			if !m.compare(op, left, right) {
				return false
			}
			left = right
		}
		return true
	}
}

func (c *compiler) subscript(n *ast.Subscript) code {
	if c.isClass(n.Value) {
		reject("%s", errClassSubscript)
	}
	container := c.value(n.Value)
	switch s := n.Slice.(type) {
	case *ast.Index:
		key := c.value(s.Value)
		return func(m *machine, f *frame) any { return m.item(container(m, f), key(m, f)) }
	case *ast.Slice:
		start, stop, step := c.value(s.Lower), c.value(s.Upper), c.value(s.Step)
		return func(m *machine, f *frame) any {
			return m.slice(container(m, f), start(m, f), stop(m, f), step(m, f))
		}
	}
	panic(rejection("a slice cannot stand in a tuple; write x[a][b:c]"))
}

func (c *compiler) display(nodes []ast.Expr, build func(*machine, []any) any) code {
	items := compileAll(nodes, c.value)
	return func(m *machine, f *frame) any {
		m.reserve(len(items), slotBytes)
		return build(m, runAll(items, m, f))
	}
}

func (c *compiler) dictDisplay(n *ast.Dict) code {
	var alternating []ast.Expr
	for i, key := range n.Keys {
		alternating = append(alternating, key, n.Values[i])
	}
	return c.display(alternating, func(m *machine, items []any) any {
		m.reserve(1, entryBytes)
		d := &dict{}
		for pair := range slices.Chunk(items, 2) {
			m.store(d, pair[0], pair[1])
		}
		return d
	})
}
