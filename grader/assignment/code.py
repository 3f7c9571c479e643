"""What a cell's code says, read without running it."""

import ast
import re
import threading
import warnings
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager

from grader.assignment.magics import as_python, without_magics
from grader.errors import GraderError
from grader.remembering import Remembered

# These only time or mute the code under them, which still runs and defines its names.
WRAPPING_MAGICS = ("time", "capture", "prun")
WRAPPING_MAGIC = re.compile(rf"\A(\s*(?:#.*\n\s*)*)%%({'|'.join(WRAPPING_MAGICS)})\b(.*)")
SEEDING_CALLS = {"seed", "set_random_seed", "set_seed", "manual_seed"}
GENERATOR_CALLS = {"default_rng", "Generator", "RandomState", "Random", "SeedGenerator"}
GENERATOR_CALLS |= {"from_seed"}
_CLOCK_CALLS = re.compile(
    r"(time\.)?(time|perf_counter|process_time|monotonic)(_ns)?|(timeit\.)?(timeit|default_timer)"
    r"|timeit\.repeat|(.*\.)?(date(time)?|Timestamp)\.((utc)?now|today)"
)
READING_CALLS = re.compile(
    r"(im)?read.*|load.*|.*from_?(txt|file|csv|directory)|open|listdir|walk|i?glob|iterdir"
    r"|exists|is_?(file|dir)|connect|.*File|ImageFolder|get_file"
)

_TIME_PREFIX = re.compile(r"^([ \t]*)%time[ \t]+", re.MULTILINE)
_CHANGING_METHODS = re.compile(r"(partial_)?fit(_transform|_predict)?|pop.*|train_on_batch")
# These change their object when their result is not used. PyTorch's end in an underscore.
_CHANGING_STATEMENTS = re.compile(
    r"(append|extend|add|set|assign|load|apply_gradients)(left|default|_.+)?|insert|remove|discard"
    r"|update|clear|sort|reverse|fill|resize|compile|build|adapt|step|backward|zero_grad|train"
    r"|eval|.*[^_]_"
)
_CHANGING_FUNCTIONS = re.compile(r"shuffle|fill_diagonal|copyto|heap(push|pop|ify)|setattr")
_WRITING_CALLS = re.compile(
    r"to_(csv|json|pickle|parquet|excel|sql|hdf)|tofile|save(?!fig).*|write.*|dump|extract(all)?"
    r"|mkdir|makedirs|copy(file|tree)|unpack_archive"
)
_PARSER = threading.Lock()
DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


@contextmanager
def alone() -> Iterator[None]:
    """Neither warning filters nor, in Python 3.11, the parser is safe across threads."""
    with _PARSER, warnings.catch_warnings(action="ignore"):
        yield


@Remembered
def parse(source: str) -> ast.Module | None:
    """The cell as Python, line for line, or None on a syntax error. Shared: do not change it."""
    if (tree := parse_python(source)) is not None:
        return tree
    try:
        with alone():
            python = as_python(_TIME_PREFIX.sub(r"\1", WRAPPING_MAGIC.sub(r"\1", source)))
    except Exception:
        return None
    return parse_python(python)


def body(source: str) -> list[ast.stmt]:
    return tree.body if (tree := parse(source)) else []


def valid(source: str) -> ast.Module:
    if tree := parse(source):
        return tree
    error = syntax_error(source)
    raise GraderError(f"line {error.lineno} is not valid Python: {error.msg}. Correct it.")


def captured_as(source: str) -> set[str]:
    """The name that a `%%capture NAME` cell binds, if any."""
    magic = WRAPPING_MAGIC.match(source)
    return set(
        filter(str.isidentifier, magic[3].split() if magic and magic[2] == "capture" else ())
    )


def parse_python(source: str) -> ast.Module | None:
    """As `parse`, but IPython's own syntax is an error."""
    try:
        with alone():
            return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def syntax_error(source: str) -> SyntaxError:
    """What is wrong with a cell that `parse` refused."""
    try:
        with alone():
            ast.parse(without_magics(source))
    except SyntaxError as error:
        return error
    except (ValueError, RecursionError, MemoryError):
        pass
    return SyntaxError("Python cannot read this cell", ("", 1, 1, ""))


def compile_error(source: str) -> SyntaxError | None:
    """Unlike `parse`, it also finds a `return` outside any function."""
    if (tree := parse(source)) is None:
        return syntax_error(source)
    try:
        with alone():
            compile(tree, "", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
    except SyntaxError as error:
        return error
    except (ValueError, RecursionError, MemoryError):
        return SyntaxError("Python cannot read this code", ("", 1, 1, ""))
    return None


def imported_names(node: ast.AST | None) -> set[str]:
    """Those of the names in `binds` that an import defines."""
    aliases = (child for child in same_scope(node) if isinstance(child, ast.alias))
    return set[str]().union(*map(binds, aliases))


def binds(node: ast.AST | None) -> set[str]:
    """The notebook-level names that this code defines."""
    names: set[str] = set()
    for child in same_scope(node):
        match child:
            case ast.Name(id=name, ctx=ast.Store()):
                names.add(name)
            case ast.alias(name=name, asname=alias) if name != "*":
                names.add(alias or name.partition(".")[0])
            case _ if isinstance(child, DEFINITIONS):
                names.add(child.name)
    return names


def reads(node: ast.AST | None, *, when_called: bool = True) -> set[str]:
    """The notebook-level names that this code uses, at once or when its functions are called."""
    names: set[str] = set()
    pending: list[tuple[ast.AST, tuple[set[str], ...]]] = [(node, ())] if node else []
    while pending:
        child, scopes = pending.pop()
        match child:
            case ast.Name(id=name, ctx=ast.Load()) | ast.AugAssign(target=ast.Name(id=name)):
                if not any(name in scope for scope in scopes):
                    names.add(name)
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.Lambda():
                # Default arguments and decorators are evaluated at once, outside the function.
                outside = [child.args, *getattr(child, "decorator_list", ())]
                outside += filter(None, [getattr(child, "returns", None)])
                pending.extend((part, scopes) for part in outside)
                if when_called:
                    inner = (*scopes, local_names(child))
                    lines = child.body if isinstance(child.body, list) else [child.body]
                    pending.extend((part, inner) for part in lines)
                continue
            case _ if isinstance(child, _COMPREHENSIONS):
                first = child.generators[0]
                inner = (*scopes, set().union(*(binds(loop.target) for loop in child.generators)))
                parts = [*ast.iter_child_nodes(child), *first.ifs]
                pending.extend((part, inner) for part in parts if part is not first)
                pending.append((first.iter, scopes))
                continue
        pending.extend((part, scopes) for part in ast.iter_child_nodes(child))
    return names


@Remembered  # every student's run asks this of the same checks
def names_read(source: str) -> frozenset[str]:
    return frozenset(reads(parse(source)))


def changes(node: ast.AST | None, *, surely: bool = False) -> set[str]:
    """The notebook-level objects that this code may alter in place, or that it `surely` does."""
    names: set[str] = set()
    for child in same_scope(node):
        match child:
            case ast.Expr(value=ast.Call(args=[target, *_]) as call) if (
                _CHANGING_FUNCTIONS.fullmatch(called(call))
            ):
                pass
            case ast.keyword(arg="out", value=target) | ast.Call(ast.Name("next"), [target, *_]):
                pass
            case ast.Expr(value=ast.Call(func=ast.Attribute(value=target)) as call) if (
                not surely or _alters(call)
            ):
                pass
            case ast.Call(func=ast.Attribute(value=target, attr=name)) if (
                _CHANGING_METHODS.fullmatch(name)
            ):
                pass
            case ast.Subscript() | ast.Attribute() if not isinstance(child.ctx, ast.Load):
                target = child
            case ast.Name(ctx=ast.Del()):
                target = child
            case _:
                continue
        names.add(root_name(target))
    return names - {""}


def root_name(node: ast.AST) -> str:
    """`df` for `df.loc[0].a`, and nothing for an expression that does not start with a name."""
    while isinstance(node, ast.Subscript | ast.Attribute):
        node = node.value
    return node.id if isinstance(node, ast.Name) else ""


def is_in_place(call: ast.Call) -> bool:
    flags = (keyword.value for keyword in call.keywords if keyword.arg == "inplace")
    return any(not isinstance(flag, ast.Constant) or flag.value for flag in flags)


def _alters(call: ast.Call) -> bool:
    return is_in_place(call) or bool(_CHANGING_STATEMENTS.fullmatch(called(call)))


def declared_global(node: ast.AST | None) -> set[str]:
    """The notebook-level names that this code's functions may bind."""
    children = ast.walk(node) if node else ()
    return {name for child in children if isinstance(child, ast.Global) for name in child.names}


def imports(node: ast.AST | None) -> set[str]:
    """The dotted names of the modules that this code imports."""
    modules: set[str] = set()
    for child in ast.walk(node) if node else ():
        match child:
            case ast.Import(names=aliases):
                modules.update(alias.name for alias in aliases)
            case ast.ImportFrom(module=str(module), names=aliases, level=0):
                modules.update([module], (f"{module}.{alias.name}" for alias in aliases))
    return modules


def imports_by_alias(nodes: Iterable[ast.AST]) -> Iterator[tuple[ast.alias, str]]:
    """Each name that these nodes import, with the dotted name of its module."""
    for node in nodes:
        for alias in node.names if isinstance(node, ast.Import | ast.ImportFrom) else ():
            yield alias, getattr(node, "module", None) or alias.name


def spare_imports(block: ast.AST | None, missing: Collection[str]) -> set[ast.alias]:
    """The imports that this code makes no use of, if one of them is of a missing module."""
    nodes = list(ast.walk(block)) if block and missing else []
    used = {node.id for node in nodes if isinstance(node, ast.Name)}
    unused = {
        alias: f"{getattr(node, 'module', '')}.{alias.name}".split(".")
        for node in nodes
        if isinstance(node, ast.Import | ast.ImportFrom)
        for alias in node.names
        if not binds(alias) & used
    }
    fails = any(part in missing for parts in unused.values() for part in parts)
    return set(unused) if fails else set()


def calls(node: ast.AST | None) -> set[str]:
    children = ast.walk(node) if node else ()
    return {called(child) for child in children if isinstance(child, ast.Call)} - {""}


def called(call: ast.Call) -> str:
    """The last part of the function's name: `seed` for `np.random.seed(0)`."""
    return str(getattr(call.func, "attr", None) or getattr(call.func, "id", ""))


def reads_clock(node: ast.AST | None) -> bool:
    found = (child for child in ast.walk(node or ast.Pass()) if isinstance(child, ast.Call))
    return any(_CLOCK_CALLS.fullmatch(ast.unparse(call.func)) for call in found)


def writes_file(call: ast.Call) -> bool:
    if called(call) not in ("open", "File", "ZipFile"):
        return bool(_WRITING_CALLS.fullmatch(called(call)))
    arguments = (*call.args, *(keyword.value for keyword in call.keywords))
    modes = (str(node.value) for node in arguments if isinstance(node, ast.Constant))
    return any(re.fullmatch(r"[wax][bt+]*", mode) for mode in modes)


def needs(statements: Iterable[ast.stmt]) -> set[str]:
    """The names that these statements read as they run, before they have bound them."""
    needed: set[str] = set()
    bound: set[str] = set()
    for statement in statements:
        match statement:
            case ast.For(target=target, iter=head):
                inner = needs(statement.body + statement.orelse) - binds(target)
            case ast.If(test=head) | ast.While(test=head):
                inner = needs(statement.body) | needs(statement.orelse)
            case ast.With(items=[ast.withitem(context_expr=head, optional_vars=variable)]):
                inner = needs(statement.body) - binds(variable)
            case _:
                needed |= reads(statement, when_called=False) - bound
                bound |= binds(statement)
                continue
        needed |= (inner | reads(head, when_called=False)) - bound
    return needed


def made_afresh(source: str) -> set[str]:
    """The names that this code binds without first reading them: not `df` in `df = df.dropna()`."""
    return binds(parse(source)) - needs(body(source))


def local_names(function: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda) -> set[str]:
    names = {node.arg for node in ast.walk(function.args) if isinstance(node, ast.arg)}
    for statement in function.body if isinstance(function.body, list) else ():
        names |= binds(statement)
    return names - declared_global(function)


def same_scope(node: ast.AST | None) -> Iterator[ast.AST]:
    """Every part of this code, without the insides of functions, classes and comprehensions."""
    pending = [node] if node else []
    while pending:
        child = pending.pop()
        yield child
        if not isinstance(child, (*DEFINITIONS, *_COMPREHENSIONS, ast.Lambda)):
            pending.extend(ast.iter_child_nodes(child))
