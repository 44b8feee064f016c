"""Writing LLVM's assembly language, and compiling it for this CPU."""

import ctypes
import functools
import itertools
import struct
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import llvmlite.binding as llvm


class Processor(NamedTuple):
    name: str
    features: str
    lanes: int  # numbers in a vector
    registers: int


def _this_processor() -> Processor:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    # In LLVM 22 this pass ends the process on a shuffle of two selects. We form our own vectors.
    llvm.set_option("tinygrad221", "-disable-vector-combine")
    has = llvm.get_host_cpu_features()
    lanes, registers = (8, 32) if has.get("avx512f") else (4, 16) if has.get("avx") else (2, 16)
    return Processor(llvm.get_host_cpu_name(), has.flatten(), lanes, registers)


PROCESSOR = _this_processor()


def vector(width: int, element: str = "double") -> str:
    return f"<{width} x {element}>"


def literal(number: float, width: int) -> str:
    """A vector of one number, in hexadecimal so that no digit is lost."""
    return "<" + ", ".join([f"double 0x{struct.pack('>d', number).hex()}"] * width) + ">"


MEMORY = "ptr noalias %memory"  # a parameter of every function that holds a kernel


class Assembly:
    """A module of functions, whose parameters are pointers and 64-bit integers."""

    def __init__(self, is_polished: bool = False) -> None:
        self.is_polished = is_polished  # by all of LLVM's passes, which doubles the time to compile
        self._functions: list[str] = []
        self._parameters: dict[str, tuple[str, ...]] = {}
        self._declarations: dict[str, None] = {}
        self._serial = itertools.count()
        self._variables: list[str] = []
        self.lines: list[str] = []

    def new_name(self, stem: str) -> str:
        return f"{stem}{next(self._serial)}"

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

    def in_each_lane(self, function: str, width: int, *arguments: str) -> str:
        """Call a function of the C library, which takes one number at a time."""
        doubles = ", ".join(["double"] * len(arguments))
        self._declarations[f"declare double {function}({doubles}) nounwind readnone"] = None
        kind, result = vector(width), "poison"
        for lane in range(width):
            numbers = [self.let(f"extractelement {kind} {x}, i32 {lane}") for x in arguments]
            y = self.let(f"call double {function}({', '.join(f'double {x}' for x in numbers)})")
            result = self.let(f"insertelement {kind} {result}, double {y}, i32 {lane}")
        return result

    def pick(
        self, name: str, width: int, lanes: Sequence[int], second: str = "zeroinitializer"
    ) -> str:
        """A vector of the chosen lanes. Those past the end come from `second`."""
        if lanes == range(width):
            return name
        mask = ", ".join(f"i32 {min(lane, 2 * width - 1)}" for lane in lanes)
        both = f"{vector(width)} {name}, {vector(width)} {second}"
        return self.let(f"shufflevector {both}, {vector(len(lanes), 'i32')} <{mask}>")

    def give_way(self) -> None:
        """Let any other thread that wants this core have it."""
        function = "i32 @SwitchToThread()" if sys.platform == "win32" else "i32 @sched_yield()"
        self._declarations[f"declare {function}"] = None
        self.let(f"call {function}")

    def variable(self, kind: str, start: str) -> str:
        """A place for a number that changes in a loop. LLVM will keep it in a register."""
        name = f"%v{next(self._serial)}"
        self._variables.append(f"{name} = alloca {kind}")
        self.do(f"store {kind} {start}, ptr {name}")
        return name

    def element(self, array: str, index: str | int) -> str:
        """The address of an array's element. Floats and integers both take 8 bytes."""
        return self.let(f"getelementptr i64, ptr {array}, i64 {index}")

    def integers(self, array: str, count: int) -> list[str]:
        return [self.let(f"load i64, ptr {self.element(array, k)}") for k in range(count)]

    def switch(self, number: str, cases: Sequence[int]) -> Iterator[int]:
        """Iterate. What is emitted meanwhile runs only if `number` is that case."""
        end = self.new_name("label")
        table = " ".join(f"i64 {case}, label %{end}.{case}" for case in cases)
        self.do(f"switch i64 {number}, label %{end} [{table}]")
        for case in cases:
            self.do(f"{end}.{case}:")
            yield case
            self.do(f"br label %{end}")
        self.do(f"{end}:")

    @contextmanager
    def loop(self, start: str | int, stop: str | int, step: int = 1) -> Iterator[str]:
        """`for index in range(start, stop, step)`, but always at least once."""
        counter, label = self.variable("i64", str(start)), self.label()
        index = self.let(f"load i64, ptr {counter}")
        yield index
        following = self.let(f"add nsw i64 {index}, {step}")
        self.do(f"store i64 {following}, ptr {counter}")
        self.jump_if(self.let(f"icmp slt i64 {following}, {stop}"), label)

    def label(self) -> str:
        """Mark this place, to jump back to."""
        name = self.new_name("label")
        self.do(f"br label %{name}\n{name}:")
        return name

    def jump_if(self, condition: str, label: str = "return") -> None:
        otherwise = self.new_name("label")
        self.do(f"br i1 {condition}, label %{label}, label %{otherwise}\n{otherwise}:")

    @contextmanager
    def function(
        self, name: str, *parameters: str, linkage: str = "", attribute: str = ""
    ) -> Iterator[None]:
        outer = self._variables, self.lines
        self._variables, self.lines, self._parameters[name] = [], [], parameters
        yield
        head = f"define {linkage} void @{name}({', '.join(parameters)}) nounwind {attribute} {{"
        end = "br label %return\nreturn:\nret void\n}"
        self._functions.append("\n".join([head, *self._variables, *self.lines, end]))
        self._variables, self.lines = outer

    def call(self, name: str, *arguments: str) -> None:
        pairs = zip(self._parameters[name], arguments, strict=True)
        self.do(f"call void @{name}({', '.join(f'{kind[:3]} {x}' for kind, x in pairs)})")

    def compile(self, name: str) -> Callable[..., None]:
        """A function of the finished module. While it runs, so can Python's other threads."""
        with _one_at_a_time:
            text = "\n".join([*self._declarations, *self._functions])
            engine = _engine(text, PROCESSOR, self.is_polished)
            address = engine.get_function_address(name)
        kinds = [_C_TYPES[parameter[:3]] for parameter in self._parameters[name]]
        function = ctypes.CFUNCTYPE(None, *kinds)(address)
        vars(function)["engine"] = engine  # which owns the machine code
        return function


_IS_OLD = llvm.llvm_version_info < (16,)  # llvmlite 0.44, which Colab ships
_C_TYPES = {"ptr": ctypes.c_void_p, "i64": ctypes.c_int64}
_one_at_a_time = threading.Lock()


@functools.lru_cache(maxsize=32)
def _engine(text: str, cpu: Processor, is_polished: bool) -> Any:
    machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(
        cpu=cpu.name, features=cpu.features, opt=2, jit=True
    )
    with _new_context() as context, llvm.parse_assembly(text, context) as module:
        module.triple, module.data_layout = machine.triple, str(machine.target_data)
        module.verify()
        _optimise(module, machine, is_polished)
        machine_code = llvm.ObjectFileRef.from_data(machine.emit_object(module))
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)
    engine.add_object_file(machine_code)
    engine.finalize_object()
    return engine


def _new_context() -> Any:
    """The shared one never frees anything, and an old one does not know the type `ptr`."""
    if _IS_OLD:
        return llvm.ContextRef(llvm.ffi.lib.LLVMPY_ContextCreate(True))
    return llvm.create_context()


def _optimise(module: Any, machine: Any, is_polished: bool) -> None:
    tuning = llvm.create_pipeline_tuning_options(speed_level=2)
    tuning.loop_vectorization = tuning.slp_vectorization = tuning.loop_unrolling = False  # done
    builder = llvm.create_pass_builder(machine, tuning)
    if is_polished or _IS_OLD:  # which offers hardly any passes one by one
        passes = builder.getModulePassManager()
    else:
        passes = llvm.create_new_module_pass_manager()
        passes.add_sroa_pass()  # puts variables in registers
        passes.add_simplify_cfg_pass()
    passes.run(module, builder)
    llvm.ffi.lib.LLVMPY_DisposeNewModulePassManger(passes)  # which llvmlite 0.50 forgets to do
    passes.detach()
