#!/usr/bin/env python3
"""Prints crates/target/src/c_library/prototypes.txt, from clang's view of glibc's headers.

It needs the headers for x86-64 and AArch64 (Debian's libc6-dev and libc6-dev-arm64-cross), and stops
if the two pass some function's values differently. `CLANG` names the compiler.
"""

import json
import os
import re
import subprocess
import sys
from dataclasses import dataclass
from typing import Any

Node = dict[str, Any]

ISO_HEADERS = """assert complex ctype errno fenv inttypes locale math setjmp signal stdio stdlib string
    threads time uchar wchar wctype"""
POSIX_HEADERS = """aio arpa/inet dirent dlfcn fcntl fmtmsg fnmatch ftw glob grp iconv langinfo libgen libintl
    monetary mqueue net/if netdb netinet/in nl_types poll pthread pwd regex sched search semaphore spawn
    strings sys/ioctl sys/ipc sys/mman sys/msg sys/resource sys/select sys/sem sys/shm sys/socket sys/stat
    sys/statvfs sys/time sys/times sys/uio sys/utsname sys/wait syslog termios ulimit unistd utime utmpx
    wordexp"""
INCLUDES = "".join(f"#include <{name}.h>\n" for name in (ISO_HEADERS + " " + POSIX_HEADERS).split())

# The first that declares a name counts. glibc has what POSIX added in 2024 only as GNU extensions.
FEATURES = [["-D_XOPEN_SOURCE=700", "-D_DEFAULT_SOURCE"], ["-D_GNU_SOURCE"]]
TARGETS = ["x86_64-linux-gnu", "aarch64-linux-gnu"]

# glibc's own names, and the variants of mathematics for `_Float32` and its kin.
UNWANTED = re.compile(r"__.*|.*f(32|64|128)x?(_[lr])?")

BUILTINS = {
    "void": "void",
    "bool": "u8",
    "_Bool": "u8",
    "char": "i8",
    "signed char": "i8",
    "unsigned char": "u8",
    "short": "i16",
    "unsigned short": "u16",
    "int": "i32",
    "unsigned int": "u32",
    "long": "i64",
    "unsigned long": "i64",
    "long long": "i64",
    "unsigned long long": "i64",
    "float": "f32",
    "double": "f64",
    "long double": "long_double",
}


@dataclass
class Function:
    signature: str
    symbol: str


def clang(target: str, flags: list[str], source: str) -> str:
    command = [os.environ.get("CLANG", "clang"), f"--target={target}", "-std=gnu2x", "-w", "-fno-builtin"]
    return subprocess.run(
        [*command, *flags, "-xc", "-"], input=source, stdout=subprocess.PIPE, text=True, check=True
    ).stdout


def declarations(target: str, flags: list[str], source: str) -> list[Node]:
    return json.loads(clang(target, [*flags, "-fsyntax-only", "-Xclang", "-ast-dump=json"], source))["inner"]


def spelt(node: Node, records: dict[str, Node]) -> str:
    """A type as the table has it. `records` has the structs and unions by their ids."""
    kind, inner = node["kind"], node.get("inner", [])
    if (inner[0] if kind == "DecayedType" else node)["type"]["qualType"] in ("va_list", "__gnuc_va_list"):
        return "va_list"
    if kind == "BuiltinType":
        return BUILTINS[node["type"]["qualType"]]
    if kind == "FunctionProtoType":
        result, *params = (spelt(each, records) for each in inner)
        params += ["..."] * node.get("variadic", False)
        return f"{'ptr' if '(' in result else result}({','.join(params)})"
    if kind == "PointerType":
        return spelt(inner[0], records) if desugared(inner[0])["kind"] == "FunctionProtoType" else "ptr"
    if kind == "ComplexType":
        part = spelt(inner[0], records)
        return part if part == "long_double" else f"struct<{part};{part}>"
    if kind == "EnumType":
        return "i32"
    if kind == "RecordType":
        return record(records[node["decl"]["id"]])
    if kind == "DecayedType":
        return "ptr"
    return spelt(inner[-1], records)


def record(node: Node) -> str:
    if any(each["kind"] == "TransparentUnionAttr" for each in node["inner"]):
        return "ptr"
    types = (each["type"] for each in node["inner"] if each["kind"] == "FieldDecl")
    names = (each.get("desugaredQualType", each["qualType"]) for each in types)
    fields = ("i64" if "*" in name else BUILTINS[name].replace("u", "i") for name in names)
    return f"{node['tagUsed']}<{';'.join(fields)}>"


def desugared(node: Node) -> Node:
    while node["kind"] in ("ParenType", "TypedefType", "ElaboratedType", "QualType"):
        node = node["inner"][-1]
    return node


def functions(target: str, flags: list[str]) -> dict[str, Function]:
    symbols = {
        node["name"]: node["mangledName"]
        for node in declarations(target, flags, INCLUDES)
        if node["kind"] == "FunctionDecl" and node.get("storageClass") != "static"
    }
    # Some, such as `sigsetjmp`, are macros that pass their arguments to a function of another name.
    macros = clang(target, [*flags, "-E", "-dM"], INCLUDES).replace(", ", ",").replace(" (", "(")
    declared_as = {name: name for name in symbols}
    for name, _, callee in re.findall(r"(?m)^#define ([a-z]\w*)(\(.*\)|) (__\w+)\2$", macros):
        if callee in symbols:
            declared_as.setdefault(name, callee)
    declared_as = {name: callee for name, callee in declared_as.items() if not UNWANTED.fullmatch(name)}

    # Only the type of a typedef is dumped as a tree.
    typedefs = "".join(
        f"#undef {callee}\ntypedef __typeof__({callee}) type_of_{name};\n"
        for name, callee in declared_as.items()
    )
    nodes = declarations(target, flags, INCLUDES + typedefs)
    types = {node.get("name"): node for node in nodes}
    records = {node["id"]: node for node in nodes if node["kind"] == "RecordDecl"}
    return {
        name: Function(spelt(types[f"type_of_{name}"]["inner"][0], records), symbols[callee])
        for name, callee in declared_as.items()
    }


def library(target: str) -> dict[str, Function]:
    found: dict[str, Function] = {}
    for flags in FEATURES:
        found = functions(target, flags) | found
    return found


def main() -> None:
    x86, arm = (library(target) for target in TARGETS)
    for name in sorted(x86.keys() & arm.keys()):
        function, other = x86[name], arm[name]
        # `wchar_t` is unsigned on AArch64, but no character has its top bit set.
        same = function.signature.replace("u32", "i32") == other.signature.replace("u32", "i32")
        if not same or function.symbol != other.symbol:
            sys.exit(f"{name} is {function} on x86-64 and {other} on AArch64")
        print(name, function.signature, *[function.symbol] * (function.symbol != name))


if __name__ == "__main__":
    main()
