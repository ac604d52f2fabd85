package record

import "testing"

func TestALegIsReplacedInPlace(t *testing.T) {
	const top, head, next = "# Ours.\nsubject = 'c'\n", "\n[[leg]]\nname = \"r\"\n",
		"\n# The other.\n[[leg]]\nname = 'o'\nexit = 7\n"
	stub := func(args, rest string) string {
		return "\n[[leg.stub]]\nprogram = \"p\"\nargs = [" + args + "]\n" + rest
	}
	for _, c := range []struct{ name, old, fresh, want string }{
		{"a value that is the same", "exit   =  0 # fine\n", "exit = 0\n", "exit   =  0 # fine\n"},
		{"one that is not", "# When.\nclock = 'a'  # then\n", "clock = \"b\"\n", "# When.\nclock = \"b\"  # then\n"},
		{"the operator's keys", "clock = 'a'\nunder = [\n  'cron',\n]\nexit = 0\n", "clock = 'a'\nexit = 1\n",
			"clock = 'a'\nunder = [\n  'cron',\n]\nexit = 1\n"},
		{"what is no longer asked", "hostname = 'h'\ndisk.'/' = { size = 1 }\n", "", ""},
		{"wider codes and writes", "exit = [0, 1]\nwrites = ['a']\n", "exit = 1\nwrites = []\n",
			"exit = [0, 1]\nwrites = ['a']\n"},
		{
			"outputs", "\n[leg.stdout]\nsame_as = 'a'\nvaries = ['x']\nlacks = 'e'\n\n[leg.stderr]\nlacks = 'e'\n\n[leg.file.f]\nsame_as = 'b'\n",
			"\n[leg.stdout]\nsame_as = 'a'\n", "\n[leg.stdout]\nsame_as = 'a'\nlacks = 'e'\n\n[leg.stderr]\nlacks = 'e'\n",
		},
		{
			"given files", "\n[leg.given]\na = 'samples/r/a'\nb = 'mine/b'\nc = { text = '' } # why\nkey = { text = '' }\n", "",
			"\n[leg.given]\nb = 'mine/b'\nc = { text = '' } # why\nkey = { text = '' }\n",
		},
		{
			"stubs", stub("'gone'", "") + stub("'a'", "# Slow.\ndelay = '1s'\nout = '1'\nstatus = 1\n") + stub("'mine'",
				"out = '' # why\n"),
			stub("'new'", "") + stub("'a'", "out = '2'\n"),
			stub("'new'", "") + stub("'a'", "# Slow.\ndelay = '1s'\nout = '2'\n") + stub("'mine'", "out = '' # why\n"),
		},
		{"a code that it did not allow", "exit = [0, 1]\nwrites = 'a'\n", "exit = 2\nwrites = ['b']\n", "exit = 2\nwrites = [\"a\", \"b\"]  # all that it may write\n"},
		{"a comment keeps a key", "# Why.\nhostname = 'h'\n", "", "# Why.\nhostname = 'h'\n"},
		{"a sample beside the legs' folders", "\n[leg.given]\na = { from = 'samples/a' }\n", "", "\n[leg.given]\na = { from = 'samples/a' }\n"},
		{"a program that now ends", stub("'a'", "delay = '1h0m0s'\n"), stub("'a'", ""), stub("'a'", "")},
		{
			"stubs that were not used", stub("'a'", "out_file = 'samples/r/a'\n") + stub("'b'", "out_file = 'mine'\n") + "\n# Why." + stub("'c'", ""), "",
			stub("'b'", "out_file = 'mine'\n") + "\n# Why." + stub("'c'", ""),
		},
		{"a table of the plan's own", "\n[file.f]\nsame_as = 'a'\n", "", "\n[file.f]\nsame_as = 'a'\n"},
		{"a note after a comment", "\n# Ours.\n# note: b\n", "", "\n# Ours.\n"},
		{"notes", "\n# replaced: a\n# note: b\n\n# Ours.\n", "\n# note: c\n", "\n# note: c\n\n# Ours.\n"},
		{"a text that looks like a header", "stdin = \"\"\"\n[[leg]]\n# x\n\n\"\"\"\n", "",
			"stdin = \"\"\"\n[[leg]]\n# x\n\n\"\"\"\n"},
	} {
		if got := replaceLeg(top+head+c.old+next, "r", head+c.fresh, list("key")); got != top+head+c.want+next {
			t.Errorf("%s: got\n%s", c.name, got)
		}
	}
}
