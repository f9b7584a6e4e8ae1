"""Random sets of Jinja templates that use the whole language. Few names are used, so that scopes often collide."""

from copy import deepcopy
from itertools import pairwise
from random import Random
from typing import NamedTuple

NAMES = ("a", "b", "c", "x")
INPUTS = {
    "a": "Ab c",
    "b": 2,
    "x": " x<y ",
    "n": 3,
    "xs": [3, 1, 2],
    "empty": [],
    "words": ("to", "Be", "to"),
    "pairs": [("k", 1), ["l", 2]],
    "rows": [{"id": 2, "t": "two", "tags": ["p"]}, {"id": 1, "t": "One", "tags": []}],
    "d": {"k": "v", "items": 5, "z": None},
    "tree": [{"v": 1, "kids": [{"v": 2, "kids": []}, {"v": 3, "kids": [{"v": 4, "kids": []}]}]}, {"v": 5, "kids": []}],
}
# In these, N stands for a number, V for any value, T for a text, L for a list, and C for a condition.
EXPRESSIONS = {
    "N": "n; 0; 1; -2; 2.5; (N + N); (N - 1); (N * 2); (N // 2); (N % 3); (n ** 2); (N / 4); (-n); (L|length); xs[1]; "
    "rows[0].id; (xs|sum); (xs|max); (T|wordcount); (N|abs); (N|round(1)); (N|int); d['items']; (rows|sum('id'))",
    "T": "'q'; ''; '{0}\"\\\\'; (V ~ V); (V|string); (T + T); (T * 2); (T|upper); (T|trim); (T|title); (T|capitalize); "
    "T.strip(); T.lower(); T[1:]; T[:n]; (T|replace('b', 'BB')); (T|replace(T, V)); T.replace('c', ''); (L|join(T)); "
    "(L|join); ('%s-%s' % (V, N)); ('%s'|format(V)); '{}:{k}'.format(V, k=V); (T|center(7)); (T|indent(2, true)); "
    "(T|truncate(5)); (V|e|string); d.k; rows[1]['t']; '-'.join(words); (rows|join(',', attribute='t')); (V|lower); "
    "(T.split()|join('_')); rows[0].t",
    "L": "xs; xs; empty; words; []; [V, V]; (V, N); range(n); (L|list); (xs|sort(reverse=true)); (words|unique|list); "
    "(xs + [N]); xs[1:]; (L|reverse|list); (L|map('string')|list); (rows|map(attribute='t')|list); T.split(); "
    "(xs|select('odd')|list); (rows|selectattr('id', 'in', L)|list); (L|batch(2, 0)|list); (d.keys()|list); "
    "(d|dictsort); (rows|groupby('id')|map('first')|list); (xs|reject('gt', N)|list); (L|slice(2)|list)",
    "C": "true; false; V; d.z; (d.k == V); "
    "(N > N); (N < n <= 3); (V == V); (V != 'q'); (V in L); (V not in [1, 'q']); ('k' in d); "
    "(T in T); (not C); (C and C); (C or C); (n is odd); (V is string); (V is none); (L == []); T.startswith('A'); "
    "(N is divisibleby 2); (c is defined); (x is undefined); (d.no is defined); (V is eq V)",
    "V": "N; T; T; L; C; (V if C else V); (V or V); d.get('z', 1); d.get(T); (d.no|default(V)); {'k': V}; none; "
    "(L|first|default(0)); dict(k=V).k; ns.v",
}
LOOP = "index index0 first last length revindex revindex0 depth cycle(1,2) changed(n) previtem|d(0) nextitem|d(0)"
TEXTS = ("t", " ", "\n", "  \n  ", "{ ' \" \\ }", "{# note #}", "{% raw %}{{ r }}{% endraw %}", "æ\n")


class Place(NamedTuple):
    """What may be written at some point of a template."""

    depth: int = 0
    in_loop: bool = False
    may_jump: bool = False
    in_macro: bool = False
    block: str | None = None
    macros: tuple[str, ...] = ()
    """The macros that may be called, which never include one that could call back."""

    def within(self, **changes):
        return self._replace(depth=self.depth + 1, **changes)


class Program:
    """`templates` has the text of `main` and of all that it may name."""

    def __init__(self, seed):
        self.dice = dice = Random(seed)
        self.options = {name: dice.random() < 0.2 for name in ("trim_blocks", "lstrip_blocks")}
        self.inputs = deepcopy(INPUTS) | ({"c": "C"} if dice.random() < 0.5 else {})
        self.templates, self.blocks, self.inherited, self.free_blocks = {}, [], [], []
        self.macro_count = 0
        start = "{% set ns = namespace(v=0) %}"
        if dice.random() < 0.4:
            self.templates["lib"] = (
                start + self.macro(Place(), "shared") + self.body(Place(depth=2)) + "{% set e = 1 %}"
            )
        if dice.random() < 0.4:
            self.templates["part"] = start * (dice.random() < 0.8) + self.body(Place(depth=1))
        chain = ["base", "middle", "main"][-dice.choice((1, 1, 2, 3)) :]
        self.free_blocks = ["p", "q", "r"]
        self.templates[chain[0]] = start + self.body(Place(), 5)
        for parent, name in pairwise(chain):
            self.inherited, self.free_blocks = list(self.blocks), []
            blocks = [self.block(Place(), block) for block in self.inherited if dice.random() < 0.6]
            self.templates[name] = self.tag(f"extends '{parent}'") + self.body(Place(depth=2), 2) + "".join(blocks)

    def tag(self, text):
        return f"{{%{self.dice.choice(['', '', '', '-', '+'])} {text} {self.dice.choice(['', '', '', '-', '+'])}%}}"

    def wrap(self, text, body):
        return self.tag(text) + body + self.tag(f"end{text.replace('(', ' ').split()[0]}")

    def expression(self, place, kind="V", depth=0):
        dice = self.dice
        if kind == "V" and (depth > 2 or dice.random() < 0.45):
            if place.in_loop and dice.random() < 0.4:
                return f"(loop.{dice.choice(LOOP.split())})"
            if place.macros and depth < 2 and dice.random() < 0.4:
                return self.call(place, depth)
            name = dice.choice(NAMES)
            if dice.random() < 0.15:
                return dice.choice(("d.k", "d['z']", "ns.v", f"({name}.id|default(0))"))
            return f"({name}|default('?'))" if name == "c" or dice.random() < 0.2 else name
        forms = EXPRESSIONS[kind].split("; ")
        form = dice.choice(forms[:3] if depth > 2 else forms)
        if form == "(V or V)" or form == "N":
            form = dice.choice((form, "(V if C)|string"))
        parts = (
            self.expression(place, letter, depth + 1)
            if letter in EXPRESSIONS and form[at : at + 2] not in ("BB", "A'")
            else letter
            for at, letter in enumerate(form)
        )
        return f"({''.join(parts)})"

    def call(self, place, depth=0):
        arguments = self.dice.choice(("V", "V", "V, V", "V, b=V", "b=V, a=V", "*[V]", "**{'a': V}", ""))
        filled = "".join(self.expression(place, "V", depth + 2) if c == "V" else c for c in arguments)
        return f"{self.dice.choice(place.macros)}({filled})"

    def macro(self, place, name):
        parameters = self.dice.choice(("a, b=1", "a=b, b='B'", "a='A', b=a", "a=x, b=none, c=[]"))
        body = self.body(place.within(in_macro=True, in_loop=False, may_jump=False))
        extra = ("", "", "", "{{ varargs }}{{ kwargs }}", "{{ caller(a) if caller is defined }}")
        again = f"{{% if a == 2 %}}{{{{ {name}(1) }}}}{{% endif %}}" * (self.dice.random() < 0.2)
        return self.wrap(f"macro {name}({parameters})", body + self.dice.choice(extra) + again)

    def block(self, place, name):
        body = self.body(Place(depth=place.depth + 1, block=name))
        return self.wrap(f"block {name}{self.dice.choice(['', ' scoped'])}", body)

    def body(self, place, most=3):
        parts = []
        for _ in range(self.dice.randint(1, most)):
            text, place = self.statement(place)
            parts.append(text)
        return "".join(parts)

    def statement(self, place):
        """Return a statement, and the place after it."""
        dice, name = self.dice, self.dice.choice(NAMES)
        kind = dice.choice(("text", "print", "print", "set", "other") if place.depth > 2 else KINDS)
        if kind == "macro":
            self.macro_count += 1
            name = f"m{self.macro_count}"
            return self.macro(place, name), place._replace(macros=(*place.macros, name))
        if kind == "import" and "lib" in self.templates:
            context = dice.choice(("", " with context", " with context"))
            if dice.random() < 0.5:
                return self.tag(f"from 'lib' import shared, e as {name}{context}"), place._replace(macros=("shared",))
            shown = dice.choice(("", "{{ lib.e }}", "{{ lib }}", "{{ lib.a is defined }}"))
            return self.tag(f"import 'lib' as lib{context}") + shown, place._replace(macros=("lib.shared",))
        return getattr(self, f"write_{kind}", self.write_print)(place, name), place

    def write_text(self, place, name):
        return self.dice.choice(TEXTS)

    def write_print(self, place, name):
        return f"{{{{{self.dice.choice(['', '', '-'])} {self.expression(place)} {self.dice.choice(['', '', '-'])}}}}}"

    def write_set(self, place, name):
        value = self.expression(place)
        forms = (f"{name} = {value}", f"{name} = {value}", f"ns.v = {value}", f"{name}, c = {value}, 1")
        return self.tag(f"set {self.dice.choice(forms)}")

    def write_other(self, place, name):
        choices = [self.tag(f"do rows[0].tags.append({self.expression(place, 'N')})") + "{{ rows[0].tags }}"]
        if place.may_jump:
            choices += [self.wrap(f"if {self.expression(place, 'C')}", self.tag(j)) for j in ("break", "continue")]
        if place.block in self.inherited:
            choices += ["{{ super() }}", "{{ super() }}", "{{ super()|upper }}", "{{ super.super() if false }}"]
        if self.blocks and place.block is None and not place.in_macro and not self.inherited:
            choices.append(f"{{{{ self.{self.dice.choice(self.blocks)}(){self.dice.choice(['', '|trim'])} }}}}")
        return self.dice.choice(choices)

    def write_if(self, place, name):
        branches = self.body(place.within())
        for tag in (f"elif {self.expression(place, 'C')}", "else"):
            branches += self.tag(tag) + self.body(place.within()) if self.dice.random() < 0.35 else ""
        return self.wrap(f"if {self.expression(place, 'C')}", branches)

    def write_for(self, place, name):
        dice, inner = self.dice, place.within(in_loop=True, may_jump=True)
        heads = (f"{name} in {self.expression(place, 'L')}", f"{name} in xs|map('abs')", f"{name}, w in pairs")
        head = dice.choice(
            (*heads, heads[0], f"{name} in d", "d in [d, {'k': 1, 'z': 2, 'items': 3}]", f"w, {name} in d.items()")
        )
        head += f" if {self.expression(place, 'C')}" * (dice.random() < 0.25)
        otherwise = self.tag("else") + self.body(place.within()) if dice.random() < 0.25 else ""
        return self.wrap(f"for {head}", self.body(inner) + otherwise)

    def write_recursive(self, place, name):
        body = self.body(place.within(in_loop=True, may_jump=True, in_macro=True)._replace(depth=3))
        test = self.dice.choice(("", " if node.v != 2"))
        return self.wrap(f"for node in tree{test} recursive", f"{{{{ node.v }}}}{body}({{{{ loop(node.kids) }}}})")

    def write_with(self, place, name):
        return self.wrap(f"with {name} = {self.expression(place)}, w = {name}|d", self.body(place.within()))

    def write_capture(self, place, name):
        tag = self.dice.choice((f"set {name}", f"set {name} | upper", "filter upper", "filter trim|replace('t', n)"))
        return self.wrap(tag, self.body(place.within()))

    def write_call(self, place, name):
        box = "{% macro box(v) %}[{{ caller(v) }}|{{ caller(1) }}]{% endmacro %}"
        body = self.body(place.within(in_macro=True, may_jump=False))
        return box + self.wrap(f"call({name}) box({self.expression(place)})", body)

    def write_include(self, place, name):
        if "part" not in self.templates:
            return "i"
        # Jinja turns a macro into a generator if it includes without context.
        return self.tag("include 'part'" + " without context" * (self.dice.random() < 0.15 and not place.in_macro))

    def write_block(self, place, name):
        if not self.free_blocks or place.in_macro:
            return "b"
        text = self.block(place, name := self.free_blocks.pop())
        self.blocks.append(name)
        return text


KINDS = ("text", "print", "print", "set", "set", "other", "if", "if", "for", "for", "recursive", "with", "capture")
KINDS += ("call", "macro", "import", "include", "block", "block")
