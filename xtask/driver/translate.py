"""Translates PTX to C, by NVIDIA's "Parallel Thread Execution ISA".

Invariant: an instruction that it does not know is an error. Every register is a 64-bit word.
"""

import re

OPERATORS = {"add": "+", "sub": "-", "mul": "*", "div": "/", "rem": "%"}
OPERATORS |= {"and": "&", "or": "|", "xor": "^"}
ORDERS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
ROUNDINGS = {"rzi": "trunc", "rmi": "floor", "rpi": "ceil", "rni": "rint"}
SPECIAL = {"%tid.x": "thread", "%ntid.x": "threads", "%ctaid.x": "block"}
# These follow from their operands alone. `{0}` is the first of those, as the instruction's type.
FORMULAS = {
    "mov": "{0}",
    "cvta": "{0}",
    "neg": "-{0}",
    "not": "~{0}",
    "abs": "({0} < 0 ? -{0} : {0})",
    "min": "({0} < {1} ? {0} : {1})",
    "max": "({0} > {1} ? {0} : {1})",
    "selp": "({2} ? {0} : {1})",
    "shl": "({1} < {bits} ? (u64){0} << {1} : 0)",
    "shr": "({1} < {bits} ? {0} >> {1} : {0} >> ({bits} - 1) >> 1)",
    "mad": "(u64){0} * (u64){1} + (u64){2}",
    "popc": "__builtin_popcountll({0})",
    "clz": "({0} ? __builtin_clzll({0}) - (64 - {bits}) : {bits})",
    "brev": "reversed({0}) >> (64 - {bits})",
    "prmt": "permuted({0}, {1}, {2})",
    "shf.l.wrap": "((u64){1} << 32 | {0}) << ({2} & 31) >> 32",
    "shf.r.wrap": "((u64){1} << 32 | {0}) >> ({2} & 31)",
    "bfe": "({type})((u64){0} << ({bits} - {1} - {2})) >> ({bits} - {2})",
}
REAL_FORMULAS = {
    "abs": "fabs({0})",
    "min": "least({0}, {1})",
    "max": "-least(-{0}, -{1})",
    "rcp": "1 / {0}",
    "sqrt": "sqrt({0})",
    "fma": "fma({0}, {1}, {2})",
    "copysign": "copysign({1}, {0})",
}


def word(operand: str) -> str:
    if operand[:2] in ("0f", "0d"):
        return f"0x{operand[2:]}ull"
    return SPECIAL.get(operand) or f"(u64){operand.replace('%', 'r_')}"


def read(operand: str, kind: str) -> str:
    return f"as_{kind}({word(operand)})" if kind[0] == "f" else f"(({kind}){word(operand)})"


def write(target: str, kind: str, value: str) -> str:
    value = f"of_{kind}({value})" if kind[0] == "f" else f"({kind})({value})"
    return f"{target.replace('%', 'r_')} = {value};"


def members(operand: str) -> list[str]:
    return [it.strip() for it in operand.strip("{}()").split(",") if it.strip()]


def access(modifiers: list[str], place: str, count: int) -> str:
    """The array at a place, which is checked unless it is a parameter."""
    kind, (base, _, offset) = modifiers[-1], place.strip("[]").partition("+")
    kind = kind.replace("f", "u")
    address = f"{word(base)} + {offset or 0}"
    if "param" not in modifiers:
        address = f"checked({address}, {count} * sizeof({kind}))"
    return f"(({kind} *)({address}))"


def convert(modifiers: list[str], target: str, source: str) -> str:
    *how, to, given = modifiers
    value = read(source, given)
    for rounding in set(how) & set(ROUNDINGS):
        value = f"{ROUNDINGS[rounding]}({value})"
    if given[0] == "f" and to[0] != "f":
        bits = int(to[1:]) - (to[0] == "s")
        value = f"saturated({value}, {-(to[0] == 's')} * 0x1p{bits}L, 0x1p{bits}L - 1)"
    return write(target, to, value)


def compare(test: str, a: str, b: str) -> str:
    unordered = f"({a} != {a} || {b} != {b})"
    if test in ("nan", "num"):
        return "!" * (test == "num") + unordered
    ordered = f"{a} {ORDERS[test[:2]]} {b}"
    return f"{unordered} || {ordered}" if test[2:] == "u" else f"!{unordered} && {ordered}"


def compute(name: str, modifiers: list[str], target: str, sources: list[str]) -> str:
    kind = modifiers[-1]
    bits, values = kind[1:], [read(it, kind) for it in sources]
    if name in ("shl", "shr", "bfe"):
        values[1:] = [read(it, "u32") for it in sources[1:]]
    if name == "selp":
        values[2] = word(sources[2])
    if name == "setp":
        return write(target, "pred", compare(modifiers[0], *values))
    if name == "mul" and modifiers[0] in ("wide", "hi"):
        wide = f"{kind[0]}{2 * int(bits)}"
        product = f"({wide}){values[0]} * {values[1]}"
        is_wide = modifiers[0] == "wide"
        return (
            write(target, wide, product) if is_wide else write(target, kind, f"{product} >> {bits}")
        )
    if kind == "pred" and name == "not":
        return write(target, kind, f"!{values[0]}")
    if name in OPERATORS:
        return write(target, kind, f" {OPERATORS[name]} ".join(values))
    formulas = FORMULAS | REAL_FORMULAS if kind[0] == "f" else FORMULAS
    formula = formulas[".".join([name, *modifiers[:2]]) if name == "shf" else name]
    assert name != "mad" or modifiers[0] == "lo"
    return write(target, kind, formula.format(*values, bits=bits, type=kind))


def instruction(text: str, tables: dict[str, list[str]]) -> str:
    if guard := re.match(r"@(!?)(\S+)\s+(.*)", text):
        return f"if ({guard[1]}{word(guard[2])}) {{ {instruction(guard[3], tables)} }}"
    operation, _, rest = text.partition(" ")
    name, *modifiers = operation.split(".")
    match name, re.findall(r"\{.*?\}|\(.*?\)|[^,\s]+", rest):
        case "ret" | "exit", _:
            return "return;"
        case "trap", _:
            return 'fail("a kernel has trapped", 0);'
        case "bra", [label]:
            return f"goto {label};"
        case "brx", [index, table]:
            cases = (f"case {at}: goto {label};" for at, label in enumerate(tables[table]))
            return f"switch ({read(index, 'u32')}) {{ {' '.join(cases)} }}"
        case "call", operands:
            (function,) = (it for it in operands if it[0] != "(")
            places = (each for it in operands if it[0] == "(" for each in members(it))
            return f"{function}({', '.join(places)});"
        case "ld", [targets, place]:
            array = access(modifiers, place, len(members(targets)))
            loads = (f"{it.replace('%', 'r_')} = at[{n}];" for n, it in enumerate(members(targets)))
            return f"{{ __auto_type at = {array}; {' '.join(loads)} }}"
        case "st", [place, sources]:
            stores = (f"at[{n}] = {word(it)};" for n, it in enumerate(members(sources)))
            return f"{{ __auto_type at = {access(modifiers, place, len(members(sources)))}; {' '.join(stores)} }}"
        case "atom", [target, place, source] if "add" in modifiers:
            old = f"__atomic_fetch_add({access(modifiers, place, 1)}, {word(source)}, 0)"
            return write(target, modifiers[-1], old)
        case "mov", [target, source] if "{" in target + source:
            half = int(modifiers[0][1:]) // 2
            if target[0] == "{":
                low, high = members(target)
                return write(low, f"u{half}", word(source)) + write(
                    high, f"u{half}", f"{word(source)} >> {half}"
                )
            low, high = (read(it, f"u{half}") for it in members(source))
            return write(target, modifiers[0], f"(u64){high} << {half} | {low}")
        case "cvt", [target, source]:
            return convert(modifiers, target, source)
        case _, [target, *sources]:
            return compute(name, modifiers, target, sources)
    raise ValueError(text)


def declaration(text: str) -> str:
    if found := re.fullmatch(r"\.reg \S+ (\S+?)(?:<(\d+)>)?", text):
        numbers = map(str, range(int(found[2]))) if found[2] else [""]
        return f"u64 {', '.join(found[1].replace('%', 'r_') + it for it in numbers)};"
    if found := re.fullmatch(r"\.param \.b\d+ (\S+)", text):
        return f"u64 {found[1]}[1];"
    if found := re.fullmatch(r"\.(\w+) \.align (\d+) \.b8 (\S+?)(\[\d+\])(.*)", text):
        array = f"u8 __attribute__((aligned({found[2]}))) {found[3]}{found[4]}"
        if found[1] == "global":
            return f'static __attribute__((section("constants"))) {array}{found[5]};'
        return f"{array}; memset({found[3]}, 0xa5, sizeof {found[3]});"
    if text.startswith(".pragma"):
        return ""
    raise ValueError(text)


def translate(ptx: str) -> str:
    """Each function takes the addresses of its result and its parameters."""
    text = re.sub(r"\s+", " ", re.sub(r"//.*|(?m:^\.(version|target|address_size).*)", "", ptx))
    header = r"\.(?:visible \.entry|func) ?(\(.*?\))? ?([\w$]+) ?(\(.*?\))(?: \.noreturn)?"
    parts = rf"{header}|([\w$]+): \.branchtargets (.*?);|([\w$]+:|[{{}};])|(\S.*?);"
    lines, tables = [], {}
    for found in re.finditer(parts, text):
        result, name, parameters, table, labels, mark, statement = found.groups()
        if name:
            places = (
                it.split()[-1].split("[")[0] for it in members(result or "") + members(parameters)
            )
            linkage = "" if "entry" in found[0][:16] else "static "
            name = name if linkage else f"kernel_{name}"
            lines.append(f"{linkage}void {name}({', '.join(f'void *{it}' for it in places)})")
        elif table:
            tables[table] = members(labels)
        elif mark:
            lines.append(mark + ";" * mark.endswith(":"))
        else:
            lines.append(
                declaration(statement) if statement[0] == "." else instruction(statement, tables)
            )
    return "\n".join(lines).replace("tmp", "r_tmp")
