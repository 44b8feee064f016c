"""Small programs, each given as text, so that plain Python and the compiler get a copy each."""

import textwrap

from tinygrad221 import Value

PRELUDE = """
import array, collections, contextvars, copy, ctypes, dataclasses, datetime, enum, functools, io
import itertools, logging, math, numbers, operator, os, random, secrets, threading, time, types
import pickle, weakref
import numpy as np
from tinygrad221 import MLP, SGD, Value, fit, jit, primitive

class Box:
    def __init__(self, **attributes):
        vars(self).update(attributes)
"""


def load(*parts):
    """The variables of a new run of the program."""
    scope = {"__name__": "program"}
    exec("\n".join(map(textwrap.dedent, [PRELUDE, *parts])), scope)
    return scope


def number(x):
    return x.data if isinstance(x, Value) else x
