"""Writing LLVM's assembly language, and compiling it for this CPU."""

import ctypes
import functools
import itertools
import struct
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import llvmlite.binding as llvm


class Processor(NamedTuple):
    name: str
    features: str
    lanes: int  # numbers in a vector
    registers: int


@functools.cache
def processor() -> Processor:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    has = llvm.get_host_cpu_features()
    lanes, registers = (8, 32) if has.get("avx512f") else (4, 16) if has.get("avx") else (2, 16)
    return Processor(llvm.get_host_cpu_name(), has.flatten(), lanes, registers)


def vector(width: int, element: str = "double") -> str:
    return f"<{width} x {element}>"


def literal(number: float) -> str:
    """A vector of one number, in hexadecimal so that no digit is lost."""
    return f"splat (double 0x{struct.pack('>d', number).hex()})"


class Assembly:
    """A module of functions. Each takes `%memory`, an array of floats, as its first argument."""

    def __init__(self) -> None:
        self._functions: list[str] = []
        self._declarations: dict[str, None] = {}
        self._serial = itertools.count()
        self._variables: list[str] = []
        self.lines: list[str] = []

    def do(self, instruction: str) -> None:
        self.lines.append(instruction)

    def let(self, instruction: str) -> str:
        """Add an instruction, and return the name of its result."""
        name = f"%v{next(self._serial)}"
        self.lines.append(f"{name} = {instruction}")
        return name

    def intrinsic(self, name: str, kind: str, *arguments: str) -> str:
        """Call one of LLVM's own functions, whose arguments and result are all of one type."""
        suffix = kind if kind == "i64" else f"v{kind[1:].split()[0]}f64"
        function = f"{kind} @llvm.{name}.{suffix}"
        self._declarations[f"declare {function}({', '.join([kind] * len(arguments))})"] = None
        return self.let(f"call {function}({', '.join(f'{kind} {x}' for x in arguments)})")

    def variable(self, kind: str, start: str) -> str:
        """A place for a number that changes in a loop. LLVM will keep it in a register."""
        name = f"%v{next(self._serial)}"
        self._variables.append(f"{name} = alloca {kind}")
        self.do(f"store {kind} {start}, ptr {name}")
        return name

    def element(self, array: str, index: str | int) -> str:
        """The address of an array's element. Floats and integers both take 8 bytes."""
        return self.let(f"getelementptr inbounds i64, ptr {array}, i64 {index}")

    @contextmanager
    def loop(self, start: str | int, stop: str | int, step: int = 1) -> Iterator[str]:
        """`for index in range(start, stop, step)`, for a range that is not empty."""
        counter, label = self.variable("i64", str(start)), f"loop{next(self._serial)}"
        self.do(f"br label %{label}\n{label}:")
        index = self.let(f"load i64, ptr {counter}")
        yield index
        following = self.let(f"add nsw i64 {index}, {step}")
        self.do(f"store i64 {following}, ptr {counter}")
        again = self.let(f"icmp slt i64 {following}, {stop}")
        self.do(f"br i1 {again}, label %{label}, label %{label}.end\n{label}.end:")

    @contextmanager
    def function(self, name: str, *parameters: str) -> Iterator[None]:
        outer = self._variables, self.lines
        self._variables, self.lines = [], []
        yield
        signature = ", ".join(["ptr noalias %memory", *parameters])
        body = "\n".join([*self._variables, *self.lines, "ret void"])
        self._functions.append(f"define void @{name}({signature}) nounwind {{\n{body}\n}}")
        self._variables, self.lines = outer

    def compile(self, name: str, *parameters: Any) -> Callable[..., None]:
        """A function of the finished module. `parameters` are the C types after `%memory`."""
        with _one_at_a_time:
            engine = _engine("\n".join([*self._declarations, *self._functions]), processor())
            address = engine.get_function_address(name)
        function = ctypes.CFUNCTYPE(None, ctypes.c_void_p, *parameters)(address)
        vars(function)["engine"] = engine  # which owns the machine code
        return function


_one_at_a_time = threading.Lock()


@functools.lru_cache(maxsize=32)
def _engine(text: str, cpu: Processor) -> Any:
    machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(
        cpu=cpu.name, features=cpu.features, opt=2, jit=True
    )
    module = llvm.parse_assembly(text)
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    module.verify()
    passes = llvm.create_new_module_pass_manager()  # the loops are already shaped: only tidy up
    passes.add_sroa_pass()
    passes.add_new_gvn_pass()
    passes.add_dead_code_elimination_pass()
    passes.run(module, llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options()))
    engine = llvm.create_mcjit_compiler(module, machine)
    engine.finalize_object()
    return engine
