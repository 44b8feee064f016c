"""Two threads on one batch, in machine code.

The main thread offers the second half of the batch on a *board*, and starts on the first. If the
helper is late, the main thread takes the offer itself. Either way that half is summed in the
`%other` memory, so the result does not depend on who did the work.
"""

from enum import IntEnum

from tinygrad221.compiler.assembly import Assembly

TABLES = "ptr %board", "ptr noalias %X", "ptr noalias %y", "ptr noalias %order"
_DONE, _OFFERED, _TAKEN = range(3)


class Board(IntEnum):
    """The integers that Python and the threads share."""

    STOP = 0
    STATUS = 1
    FIRST = 2
    LAST = 3
    KEY = 4  # by which dropout draws in row 0 of this epoch
    EPOCHS = 5  # how many are done


def call(code: Assembly, name: str, memory: str, *rows: str) -> None:
    code.call(name, memory, *(parameter.split()[-1] for parameter in TABLES), *rows)


def define_help(code: Assembly) -> None:
    with code.function("take", "ptr %other", *TABLES):
        code.jump_if(_status_is_not(code, _OFFERED))
        status = code.element("%board", Board.STATUS)
        swap = code.let(f"cmpxchg ptr {status}, i64 {_OFFERED}, i64 {_TAKEN} acquire monotonic")
        before = code.let(f"extractvalue {{i64, i1}} {swap}, 0")
        code.jump_if(code.let(f"icmp ne i64 {before}, {_OFFERED}"))  # the other thread was quicker
        call(code, "gradient", "%other", read(code, Board.FIRST), read(code, Board.LAST))
        _post(code, Board.STATUS, _DONE)
    with code.function("help", "ptr %other", *TABLES):
        again = code.label()
        return_if_stopped(code)
        call(code, "take", "%other")
        code.give_way()
        code.jump_if("true", again)


def share_gradient(code: Assembly, first: str, middle: str, last: str) -> None:
    _post(code, Board.FIRST, middle)
    _post(code, Board.LAST, last)
    _post(code, Board.STATUS, _OFFERED)
    call(code, "gradient", "%memory", first, middle)
    again = code.label()
    call(code, "take", "%other")
    code.jump_if(_status_is_not(code, _DONE), again)


def return_if_stopped(code: Assembly) -> None:
    stop = code.let(f"load volatile i64, ptr {code.element('%board', Board.STOP)}")
    code.jump_if(code.let(f"icmp ne i64 {stop}, 0"))


def add_to(code: Assembly, place: Board, number: str) -> None:
    _post(code, place, code.let(f"add i64 {read(code, place)}, {number}"))


def _post(code: Assembly, place: Board, number: str | int) -> None:
    code.do(f"store atomic i64 {number}, ptr {code.element('%board', place)} release, align 8")


def read(code: Assembly, place: Board) -> str:
    return code.let(f"load atomic i64, ptr {code.element('%board', place)} acquire, align 8")


def _status_is_not(code: Assembly, status: int) -> str:
    return code.let(f"icmp ne i64 {read(code, Board.STATUS)}, {status}")
