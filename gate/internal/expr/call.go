package expr

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/go-python/gpython/ast"
)

// A signature says what arguments a builtin or method takes.
type signature struct {
	least, most int
	keywords    []string
}

const unlimited = math.MaxInt

func takes(least, most int, keywords ...string) signature { return signature{least, most, keywords} }

func (s signature) complaint(name string, given int) string {
	switch {
	case given < s.least:
		return fmt.Sprintf("too few arguments for %s(): it needs %d, and has %d", name, s.least, given)
	case given > s.most:
		return fmt.Sprintf("too many arguments for %s(): it takes %d, and has %d", name, s.most, given)
	}
	return ""
}

// arguments are those of one call.
type arguments struct {
	name       string
	receiver   any
	positional []any
	keywords   []string
	named      []any // the values of keywords
}

// get returns an argument given by position or by keyword, or else fallback.
func (a arguments) get(position int, keyword string, fallback any) any {
	byPosition := 0 <= position && position < len(a.positional)
	i := slices.Index(a.keywords, keyword)
	switch {
	case byPosition && i >= 0:
		panic(typeError("argument for %s() given by name ('%s') and position", a.name, keyword))
	case byPosition:
		return a.positional[position]
	case i >= 0:
		return a.named[i]
	}
	return fallback
}

// at returns an optional positional argument, or None.
func (a arguments) at(position int) any { return a.get(position, "", nil) }

// A callee is a builtin, or a method with its receiver.
type callee func(*machine, arguments) any

// A function is what key=, map and filter call. It is never a value that an expression can hold.
type function func(args ...any) any

// A target is what stands before the parentheses of a call.
type target struct {
	name string
	signature
	find func(*machine, *frame) (run callee, receiver any)
}

// target compiles a builtin or a method. operand compiles the receiver.
func (c *compiler) target(node ast.Expr, operand compileFunc) target {
	switch n := node.(type) {
	case *ast.Name:
		b := c.builtin(string(n.Id))
		return target{string(n.Id), b.signature, func(*machine, *frame) (callee, any) { return b.run, nil }}
	case *ast.Attribute:
		name, found, receiver := string(n.Attr), c.method(n), operand(n.Value)
		s := found.signature
		if c.isClass(n.Value) {
			// As in str.lower(x): the receiver is the first argument.
			s.least, s.most = s.least+1, min(s.most, unlimited-1)+1
		}
		return target{name, s, func(m *machine, f *frame) (callee, any) {
			value := receiver(m, f)
			return found.bind(name, value), value
		}}
	}
	panic(rejection("only builtins and methods can be called"))
}

func (c *compiler) call(n *ast.Call, operand compileFunc) code {
	if n.Starargs != nil || n.Kwargs != nil {
		reject("*args and **kwargs are not supported; pass the arguments one by one")
	}
	t := c.target(n.Func, operand)
	if complaint := t.complaint(t.name, len(n.Args)); complaint != "" {
		reject("%s", complaint)
	}
	var positional, named []code
	for i, arg := range n.Args {
		if len(n.Keywords) > 0 && precedes(n.Keywords[0], arg) {
			reject("invalid syntax: a positional argument follows a keyword argument")
		}
		if i == 0 && t.takesFunction() {
			positional = append(positional, c.function(arg))
		} else {
			positional = append(positional, operand(arg))
		}
	}
	keywords := checkKeywords(t.name, t.signature, n.Keywords)
	for _, keyword := range n.Keywords {
		if keyword.Arg == "key" {
			named = append(named, c.function(keyword.Value))
		} else {
			named = append(named, c.value(keyword.Value))
		}
	}
	return func(m *machine, f *frame) any {
		m.spend(2)
		run, receiver := t.find(m, f)
		return run(m, arguments{t.name, receiver, runAll(positional, m, f), keywords, runAll(named, m, f)})
	}
}

func (t target) takesFunction() bool { return t.name == "map" || t.name == "filter" }

func precedes(a, b ast.Ast) bool {
	return cmp.Or(a.GetLineno()-b.GetLineno(), a.GetColOffset()-b.GetColOffset()) < 0
}

func checkKeywords(name string, s signature, given []*ast.Keyword) (keywords []string) {
	for _, node := range given {
		keyword := string(node.Arg)
		switch {
		case slices.Contains(keywords, keyword):
			reject("the keyword argument %s is repeated", keyword)
		case len(s.keywords) == 0:
			reject("%s() takes no keyword arguments here; pass %s by position, or write a literal", name, keyword)
		case !slices.Contains(s.keywords, keyword):
			reject("%s() has no keyword argument %s; it takes %s", name, keyword, strings.Join(s.keywords, ", "))
		}
		keywords = append(keywords, keyword)
	}
	return keywords
}

// function compiles an argument that is there to be called. Its value is a function or None.
func (c *compiler) function(node ast.Expr) code {
	switch n := node.(type) {
	case *ast.NameConstant:
		if singleton(n) == nil {
			return constant(nil)
		}
	case *ast.Lambda:
		return c.lambda(n)
	}
	t := c.target(node, c.value)
	if t.takesFunction() {
		reject("%s cannot be passed as a function; use a comprehension", t.name)
	}
	return func(m *machine, f *frame) any {
		run, receiver := t.find(m, f)
		return function(func(args ...any) any {
			m.spend(3)
			// Not a TypeError, since CPython's builtins take more arguments than some of these do.
			if complaint := t.complaint(t.name, len(args)); complaint != "" {
				panic(refusal(complaint))
			}
			return run(m, arguments{name: t.name, receiver: receiver, positional: args})
		})
	}
}

func (c *compiler) lambda(n *ast.Lambda) code {
	if a := n.Args; a.Vararg != nil || a.Kwarg != nil || len(a.Kwonlyargs)+len(a.Defaults) > 0 {
		reject("a lambda may have plain parameters only, as in lambda x: ...")
	}
	var names []string
	for _, parameter := range n.Args.Args {
		if slices.Contains(names, string(parameter.Arg)) {
			reject("the parameter %s is repeated", parameter.Arg)
		}
		names = append(names, string(parameter.Arg))
	}
	c.scope = &scope{names, len(names), c.scope}
	body := c.value(n.Body)
	c.scope = c.scope.outer
	return func(m *machine, f *frame) any {
		return function(func(args ...any) any {
			m.spend(2)
			if len(args) != len(names) {
				panic(typeError("<lambda>() takes %d positional arguments but %d were given", len(names), len(args)))
			}
			return body(m, &frame{variables: args, outer: f})
		})
	}
}

func (c *compiler) builtin(name string) builtin {
	if _, _, shadowed := c.variable(name); shadowed || isInputName(name) {
		reject("%s is a variable here, and cannot be called", name)
	}
	found, ok := builtins()[name]
	if !ok {
		known := append(slices.Sorted(maps.Keys(builtins())), "text", "lines", "data")
		for s := c.scope; s != nil; s = s.outer {
			known = append(known, s.names...)
		}
		reject("unknown name %s; %s", name, adviseOnName(name, known))
	}
	return found
}

func (c *compiler) method(n *ast.Attribute) method {
	found, ok := methods()[string(n.Attr)]
	if !ok {
		c.value(n.Value) // in math.isnan(x), the advice on math is the better one
		reject("unknown attribute or method .%s; %s", n.Attr, adviseOnMethod(string(n.Attr)))
	}
	return found
}
