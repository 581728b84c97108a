#!/usr/bin/env python3
"""Builds C programs through clang's LLVM IR and cfgopt, and compares each with clang's own build.

    c_programs.py lua sqlite small torture csmith

Sources are fetched or generated as needed. They, the IR and clang's results are kept in the cache folder.
The status is 1 if a program goes wrong, or if more are refused than its suite allows.
"""
import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
DRIVERS = ROOT / 'tests' / 'c'
GCC_SOURCE = Path('/usr/src/gcc-12')
CSMITH_HEADERS = Path('/usr/include/csmith')

LIBRARIES = ['lua', 'sqlite', 'bzip2', 'lz4', 'zlib', 'duktape', 'miniz', 'pcre2', 'xz']
# What clang does before cfgopt gets the IR. `front` is what -O2 hands to clang's own optimiser.
FORMS = {
    'front': ['-O2', '-Xclang', '-disable-llvm-passes'],
    'O0': ['-O0'],
    'O1': ['-O1'],
    'O2': ['-O2'],
    'O3': ['-O3'],
    'Os': ['-Os'],
    'debug': ['-O1', '-g'],
}
TORTURE_FLAGS = ['-std=gnu89', '-Wno-int-conversion', '-Wno-incompatible-pointer-types']
CSMITH_OPTIONS = ['--max-funcs', '3', '--max-block-depth', '3', '--max-array-dim', '2',
                  '--max-array-len-per-dim', '4', '--concise']
REFUSAL = re.compile(r'error: (.*) can be analysed, but|external function (`\w+`), which has no body to run')
SECONDS = 300


@dataclass(frozen=True)
class Program:
    name: str
    sources: Callable[[], list[Path]]
    flags: Sequence[str] = ()
    # Otherwise it checks itself, and only its status counts.
    has_output: bool = True
    # It is skipped if clang's build takes longer.
    seconds: int = SECONDS


@dataclass(frozen=True)
class Verdict:
    kind: str
    detail: str = ''


def output_of(*command: str | Path, folder: Path | None = None) -> bytes:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, cwd=folder).stdout


def cached(path: Path, make: Callable[[Path], object]) -> Path:
    """`path`, which `make` writes if it is missing. An interrupted run leaves no half of it."""
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            make(Path(scratch) / path.name)
            (Path(scratch) / path.name).rename(path)
    return path


@cache
def crate_folder(name: str, version: str) -> Path:
    with tempfile.TemporaryDirectory() as scratch:
        manifest = Path(scratch) / 'Cargo.toml'
        manifest.write_text('[package]\nname = "sources"\n[lib]\npath = "lib.rs"\n[workspace]\n'
                            f'[dependencies]\n{name} = "={version}"\n')
        listing = output_of('cargo', 'metadata', '-q', '--format-version=1', '--manifest-path', manifest)
    packages = json.loads(listing)['packages']
    return next(Path(package['manifest_path']).parent for package in packages if package['name'] == name)


def driver(path: Path) -> Program:
    """Comments in a driver name the crate that ships its library, the files in that, and any flags.

    A header among the files only makes its folder one to include from.
    """
    header: dict[str, list[str]] = {}
    for key, value in re.findall(r'^// (crate|sources|flags): (.*)', path.read_text(), re.M):
        header.setdefault(key, []).extend(value.split())

    def sources() -> list[Path]:
        if 'crate' not in header:
            return [path]
        root = crate_folder(*header['crate'])
        return [path, *(file for pattern in header['sources'] for file in sorted(root.glob(pattern)))]

    return Program(path.stem, sources, header.get('flags', []))


def torture_tests(folder: Path) -> Iterator[Program]:
    def extract(to: Path) -> None:
        archive = next(GCC_SOURCE.glob('gcc-*.tar.xz'), None) or sys.exit('install gcc-12-source')
        to.mkdir()
        output_of('tar', '-xf', archive, '-C', to, '--strip-components=3', '--wildcards',
                  '*/gcc/testsuite/gcc.c-torture/execute', '*/gcc/testsuite/gcc.dg')

    tests = cached(folder / 'gcc', extract) / 'gcc.c-torture' / 'execute'

    def test(name: str) -> Program:
        return Program(name, lambda: [tests / f'{name}.c'], TORTURE_FLAGS, has_output=False)

    return map(test, (DRIVERS / 'torture.txt').read_text().split())


def csmith_program(folder: Path, seed: int) -> Program:
    def generate(to: Path) -> None:
        to.write_bytes(output_of('csmith', '--seed', str(seed), *CSMITH_OPTIONS, folder=to.parent))

    flags = [f'-I{CSMITH_HEADERS}']
    return Program(str(seed), lambda: [cached(folder / f'{seed}.c', generate)], flags, seconds=1)


class Suite:
    def __init__(self, name: str, options: argparse.Namespace) -> None:
        self.name, self.options = name, options
        self.folder: Path = options.cache / name

    def programs(self) -> list[Program]:
        if self.name == 'torture':
            return list(torture_tests(self.folder))
        if self.name == 'csmith':
            first: int = self.options.seed
            return [csmith_program(self.folder, first + index) for index in range(self.options.count)]
        if self.name == 'small':
            paths = sorted(DRIVERS.glob('*.c'))
            return [driver(path) for path in paths if '// crate:' not in path.read_text()]
        return [driver(DRIVERS / f'{self.name}.c')]

    def ir(self, program: Program, form: str) -> Path:
        clang: str = self.options.clang

        def compile_to(to: Path) -> None:
            files = program.sources()
            includes = [f'-I{parent}' for parent in sorted({file.parent for file in files})]
            sources = [file for file in files if file.suffix == '.c']
            parts = [to.with_name(f'part{index}.ll') for index in range(len(sources))]
            flags = ['-w', *FORMS[form], *program.flags, *includes, '-S', '-emit-llvm']
            for source, part in zip(sources, parts):
                output_of(clang, *flags, source, '-o', part)
            if len(parts) == 1:
                parts[0].rename(to)
            else:
                output_of(clang.replace('clang', 'llvm-link'), '-S', *parts, '-o', to)

        return cached(self.folder / f'{clang}-{form}' / f'{program.name}.ll', compile_to)

    def expected(self, program: Program, ir: Path) -> bytes | None:
        """What clang's build prints, or `None` if that fails or does not finish."""
        def build_and_run(to: Path) -> None:
            executable = to.with_name('program')
            output_of(self.options.clang, '-w', ir, '-lm', '-o', executable)
            # A limit on processor time gives the same answer on a busy machine.
            limited = f'ulimit -t {program.seconds}; exec "$0"'
            ran = subprocess.run(['sh', '-c', limited, str(executable)], stdout=subprocess.PIPE)
            to.write_bytes(b'finished\n' + ran.stdout if ran.returncode == 0 else b'')

        if not program.has_output:
            return b''
        saved = cached(self.folder / 'expected' / f'{program.name}.txt', build_and_run).read_bytes()
        return saved.removeprefix(b'finished\n') if saved else None

    def commands(self, ir: Path, level: str, scratch: Path) -> list[list[str | Path]]:
        """The last one runs the program."""
        cfgopt, program, flag = self.options.cfgopt, scratch / 'program', f'-O{level}'
        tac, written = scratch / 'written.tac', scratch / 'written.ll'
        ways: dict[str, list[list[str | Path]]] = {
            'build': [[cfgopt, 'build', flag, ir, '-o', program], [program]],
            'run': [[cfgopt, 'run', flag, ir]],
            'tac': [[cfgopt, flag, ir, '--emit', 'tac', '-o', tac],
                    [cfgopt, 'build', '-O0', tac, '-o', program], [program]],
            'llvm': [[cfgopt, flag, ir, '-o', written],
                     [self.options.clang, '-w', written, '-lm', '-o', program], [program]],
        }
        return ways[self.options.through]

    def judge(self, program: Program, ir: Path, level: str, expected: bytes) -> Verdict:
        with tempfile.TemporaryDirectory() as scratch:
            for command in self.commands(ir, level, Path(scratch)):
                try:
                    ran = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL, cwd=scratch,
                                         timeout=self.options.timeout)
                except subprocess.TimeoutExpired:
                    return Verdict('wrong', f'{Path(command[0]).name} did not finish')
                errors = ran.stderr.decode(errors='replace')
                if ran.returncode != 0 and (refusal := REFUSAL.search(errors)):
                    return Verdict('refused', refusal[1] or refusal[2])
                if ran.returncode != 0:
                    start = ' '.join(errors.split())[:240]
                    return Verdict('wrong', f'{Path(command[0]).name} gave status {ran.returncode}: {start}')
        if program.has_output and ran.stdout != expected:
            return Verdict('wrong', 'other output')
        return Verdict('passed')

    def check(self, index: int, program: Program) -> dict[str, Verdict]:
        """A verdict for each way of building the program."""
        forms: list[str] = self.options.forms
        verdicts: dict[str, Verdict] = {}
        if self.options.only and program.name not in self.options.only:
            return verdicts
        for form in [forms[index % len(forms)]] if self.options.rotate else forms:
            ir = self.ir(program, form)
            if self.options.print_ir:
                print(ir)
                continue
            expected = self.expected(program, ir)
            for level in self.options.levels:
                verdict = Verdict('skipped') if expected is None else self.judge(program, ir, level, expected)
                verdicts[f'clang {form}, cfgopt -O{level}'] = verdict
                if verdict.detail:
                    print(f'{verdict.kind}: {ir} at -O{level}: {verdict.detail}', flush=True)
        return verdicts

    def run(self) -> bool:
        programs = self.programs()
        counts: dict[str, Counter[str]] = {}
        with ThreadPoolExecutor(self.options.jobs) as pool:
            for verdicts in pool.map(self.check, range(len(programs)), programs):
                for way, verdict in verdicts.items():
                    counts.setdefault(way, Counter())[verdict.kind] += 1
        for way, count in counts.items():
            figures = ', '.join(f'{count[kind]} {kind}' for kind in ('passed', 'refused', 'wrong', 'skipped'))
            print(f'{self.name}, {way}: {figures}', flush=True)
        share = 0.03 if self.name == 'torture' else 0
        return all(not each['wrong'] and each['refused'] <= share * each.total() for each in counts.values())


def parse_options() -> argparse.Namespace:
    def listed(text: str) -> list[str]:
        return [item for item in text.split(',') if item]

    def absolute(text: str) -> Path:
        return Path(shutil.which(text) or text).absolute()

    target = Path(os.environ.get('CARGO_TARGET_DIR', ROOT / 'target')).absolute()
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    add = parser.add_argument
    add('suites', nargs='+', choices=[*LIBRARIES, 'small', 'torture', 'csmith'])
    add('--cfgopt', type=absolute, default=target / 'release' / 'cfgopt', help='default: the release build')
    add('--clang', default='clang-22', help='default: %(default)s')
    add('--cache', type=lambda text: Path(text).absolute(), default=target / 'c-programs',
        help='default: %(default)s')
    add('--forms', type=listed, default='front', help=f'any of {",".join(FORMS)}; default: %(default)s')
    add('--rotate', action='store_true', help='give each program only one of the forms, in turn')
    add('--levels', type=listed, default='0,1,2', help="cfgopt's; default: %(default)s")
    add('--through', choices=['build', 'run', 'tac', 'llvm'], default='build',
        help='build it, interpret it, or build the TAC or LLVM IR that cfgopt writes; default: %(default)s')
    add('--only', type=listed, help='names of programs')
    add('--count', type=int, default=100, help="of Csmith's programs; default: %(default)s")
    add('--seed', type=int, default=1, help='of the first of those; default: %(default)s')
    add('--jobs', type=int, default=os.cpu_count())
    add('--timeout', type=int, default=SECONDS, help='seconds for each command; default: %(default)s')
    add('--print-ir', action='store_true', help='only make the IR, and print the names of its files')
    options = parser.parse_args()
    if unknown := set(options.forms) - set(FORMS):
        parser.error(f'unknown forms: {", ".join(sorted(unknown))}')
    return options


def main() -> int:
    options = parse_options()
    results = [Suite(name, options).run() for name in options.suites]
    return 0 if all(results) else 1


if __name__ == '__main__':
    sys.exit(main())
