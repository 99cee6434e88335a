"""Fails if source files import each other in a circle. A re-export counts as the file that defines the name."""

import re
import sys
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

Module = tuple[str, ...]

ROOT = Path(__file__).resolve().parent.parent
USE = re.compile(r"^\s*(pub(?:\([\w ]+\))? )?use ([^;]+);", re.MULTILINE)
NOISE = re.compile(r'(?<=pub)\(in [^)]*\)|//[^\n]*|r(#+)".*?"\1|\'(?:\\.|[^\\\'])\'|"(?:\\.|[^"\\])*"', re.DOTALL)


def code_of(file: Path) -> str:
    """A file's text without its comments, strings and unit tests."""
    return NOISE.sub("", re.split(r"#\[cfg\(test\)\]\nmod \w+ \{", file.read_text())[0])


def paths_of(tree: str, prefix: Module = ()) -> Iterator[tuple[str, Module]]:
    """Each name that a `use` tree binds, with its path."""
    depth, start = 0, 0
    for at, letter in enumerate(tree + ","):
        depth += (letter == "{") - (letter == "}")
        if letter == "," and depth == 0:
            head, brace, rest = tree[start:at].strip().partition("{")
            head, _, alias = head.partition(" as ")
            path, start = prefix + tuple(part for part in head.split("::") if part), at + 1
            if brace:
                yield from paths_of(rest[:-1], path)
            elif head:
                path = path[:-1] if path[-1] == "self" else path
                yield alias or path[-1], path


class Crate:
    def __init__(self, source: Path) -> None:
        self.files, self.code, self.uses = {}, {}, {}
        for file in source.rglob("*.rs"):
            parts = file.relative_to(source).with_suffix("").parts
            if parts[-1] not in ("tests", "testing"):
                module = parts[:-1] if parts[-1] in ("mod", "lib", "main") else parts
                self.files[module], code = file, code_of(file)
                self.uses[module] = [(bool(pub), *use) for pub, tree in USE.findall(code) for use in paths_of(tree)]
                self.code[module] = USE.sub("", code)

    def resolve(self, module: Module, path: Module, seen: tuple = ()) -> Module | None:
        """The module that `path` names, or that defines what it names. None for another crate's."""
        for at, part in enumerate(path):
            if part in ("crate", "self", "super"):
                module = {"crate": (), "self": module, "super": module[:-1]}[part]
            elif (*module, part) in self.files:
                module = (*module, part)
            elif part == "*" or re.search(rf"\b(struct|enum|trait|type|fn|const|static) {part}\b", self.items(module)):
                return module
            else:
                for _, name, target in self.uses[module]:
                    if name in (part, "*") and (module, target) not in seen:
                        onward = target[:-1] + path[at:] if name == "*" else target + path[at + 1 :]
                        found = self.resolve(module, onward, (*seen, (module, target)))
                        if found is not None:
                            return found
                return module if re.search(rf"^\s*{part};|macro_rules! {part}\b", self.code[module], re.M) else None
        return module

    def items(self, module: Module) -> str:
        return "\n".join(line for line in self.code[module].splitlines() if not line.startswith(" "))

    def imports(self, module: Module) -> set[Module]:
        code = self.code[module]
        paths = [path for pub, name, path in self.uses[module] if not pub or re.search(rf"\b{re.escape(name)}\b", code)]
        paths += [tuple(path.split("::")) for path in re.findall(r"(?<![\w:])[a-z_]+(?:::\w+)+", code)]
        # A module's own name is no import: the names that are taken from it are.
        found = {self.resolve(module, path) for path in paths if self.resolve(module, path[:-1]) is not None}
        named = {target for target in found if target is not None and USE.sub("", self.has_items(target))}
        return named - {module}

    def has_items(self, module: Module) -> str:
        return re.sub(r"#!?\[.*\]|(pub(\(\w+\))? )?mod \w+;|\s", "", self.code[module])


def main() -> None:
    circles = 0
    for source in [ROOT / "src", *sorted(ROOT.glob("*/src"))]:
        crate = Crate(source)
        graph = {module: crate.imports(module) for module in crate.files}
        while True:
            try:
                TopologicalSorter(graph).prepare()
                break
            except CycleError as error:
                circle = error.args[1][::-1]
                print(" imports ".join(str(crate.files[module].relative_to(ROOT)) for module in circle))
                graph[circle[0]].discard(circle[1])
                circles += 1
    sys.exit(f"{circles} circles of imports" if circles else 0)


main()
