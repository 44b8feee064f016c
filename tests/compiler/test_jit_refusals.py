"""Draws, state and hidden branches are refused. What only looks like them is not."""

import cProfile
import random
import sys

import numpy as np
import pytest
from sources import load, number

from tinygrad221 import MLP, SGD, Value, fit, grad, jit
from tinygrad221.nn import Neuron
from tinygrad221.training import predict

ROWS = [1.0, 2.0, 3.0, 2.0, -1.0]


def by_jit(scope):
    return list(map(jit(scope["f"]), ROWS))


def by_predict(scope):
    return predict(scope["f"], ROWS).tolist()


def by_fit(scope):
    w, f = Value(0.0), scope["f"]
    fit(lambda x: w * f(x), ROWS, None, loss="output", optimizer=SGD([w], 1), epochs=2)
    return w.data


def in_python(way, scope):
    outputs = [number(scope["f"](x)) for x in ROWS * (2 if way is by_fit else 1)]
    return -sum(outputs) / len(ROWS) if way is by_fit else outputs


def program(setup, body):
    return load("m = Box()", setup, "def f(x):\n    " + body.replace("\n", "\n    "))


each_way = pytest.mark.parametrize("way", [by_jit, by_predict, by_fit])
RANDOM, STATE, BRANCH = "random number", "depends on state", "branching"
REFUSED = [
    # Draws that nearly always repeat, so that comparing two runs would miss them.
    ("", "return x * (random.random() < 0.9999)", RANDOM),
    ("", "return x * (np.random.rand() < 0.9999)", RANDOM),
    ("", "return x * (np.random.default_rng().random() < 0.9999)", RANDOM),
    ("", "return x * (random.Random().random() < 0.9999)", RANDOM),
    ("", "return x * (secrets.randbelow(10000) > 0)", RANDOM),
    ("m.rng = np.random.default_rng(0)", "return x * (m.rng.random() < 0.9999)", RANDOM),
    ("m.rng = np.random.RandomState(0)", "return x * m.rng.binomial(1, 0.9999)", RANDOM),
    ("m.rng = random.Random(0)", "return x * (m.rng.random() < 0.9999)", RANDOM),
    ("draw = random.Random(0).random", "return x * (draw() < 0.9999)", RANDOM),
    ("draw = np.random.default_rng(0).random", "return x * (draw() < 0.9999)", RANDOM),
    ("", "return x * (time.time() > 0)", "clock"),
    ("", "import time\nreturn x * (time.time() > 0)", "clock"),
    ("start = time.time()", "if time.time() > start + 999: x = -x\nreturn x", "clock"),
    ("m.now = time.time", "return x * (m.now() > 0)", "clock"),
    ("", "return x * datetime.date.today().year", "clock"),
    ("", "with open(os.__file__) as file: return x * len(file.readline())", "file"),
    ("import pathlib", "return x * len(pathlib.Path(os.__file__).read_bytes())", "file"),
    ("", "return x * np.fromfile(os.__file__, np.uint8, 1)[0]", "file"),
    ("", "return x * np.memmap(os.__file__, mode='r')[0]", "file"),
    ("", "return x * len(os.listdir())", "file"),
    ("", "print('w'); file = open(os.__file__); file.close(); return x", "file"),
    ("from concurrent.futures import ThreadPoolExecutor as Pool",
     "with Pool(1) as pool: return pool.submit(max, x, 0).result()", "another thread"),
    ("", "ys = []; t = threading.Thread(target=lambda: ys.append(max(x, 0)))\n"
     "t.start(); t.join(); return ys[0]", "another thread"),
    ("m.h = 0", "m.h = m.h + x; return m.h", STATE),
    ("m.h = Value(0.0)", "m.h = m.h + x; return m.h", STATE),
    ("total = [0]", "total[0] += x; return total[0]", STATE),
    ("m.mean = 0", "m.mean = 0.9 * m.mean + 0.1 * x; return x", STATE),
    ("m.last = 0", "y, m.last = x - m.last, x; return y", STATE),
    ("m.first = None", "if m.first is None: m.first = x\nreturn x - m.first", STATE),
    ("m.new = True", "y, m.new = x * (2 if m.new else 1), False; return y", STATE),
    ("m.n = 0", "m.n += 1; return x * (2 if m.n == 50 else 1)", "`n`"),
    ("n = 0", "global n; n += 1; return x * (1 + n // 50)", "`n`"),
    ("Box.n = 0", "Box.n += 1; return x * min(50 // Box.n, 1)", "`n`"),
    # Branches that do more than print.
    ("m.n = 0", "m.n += 1\nif m.n % 50 == 0: print(m.n); x = -x\nreturn x", STATE),
    ("m.n = 0", "m.n += 1\nif m.n == 50 or m.n == 60: return -x\nreturn x", STATE),
    ("m.n = 0", "m.n += 1\nif m.n == 50: print(m.n)\nelif m.n == 60: x = -x\nreturn x", STATE),
    ("m.n = 0", "m.n += 1\nif m.n == 50: return\nreturn x", STATE),
    ("m.n, k = 0, [1]", "m.n += 1\nif m.n == 50: k.insert(0, 2)\nreturn x * k[0]", STATE),
    ("m.n, k = 0, [1, 2]", "m.n += 1\nif m.n == 50: print(k.pop())\nreturn x * k[-1]", STATE),
    ("m.n, k = 0, [1, 2]", "m.n += 1\nif m.n == 50 and k.pop(): print()\nreturn x * k[-1]", STATE),
    ("m.n = 0", "m.n += 1; k = m.n > 50 and 2; return x + k", STATE),
    ("m.n = 0", "m.n += 1\nfor _ in 1, 2:\n    if m.n > 50: continue\n    x *= 2\nreturn x", STATE),
    ("m.n = 0", "m.n += 1\nif m.n > 50: return -x\nreturn x", STATE),
    ("m.n = 0", "m.n += 1\nreturn 2 * (-x if m.n > 50 else x) * x * x * x", STATE),
    ("m.n = 0", "m.n += 1; print(k := int(m.n) // 50); return x + k", STATE),
    ("m.n = 0", "m.n += 1; return x * {'50': 2}.get(f'{m.n}', 1)", STATE),
    ("m.n = np.zeros(1)", "m.n[0] += 1; return x * (m.n[0] < 50)", STATE),
    ("m.n = 0", "m.n += 1\ntry: return x * (m.n < 50)\nexcept Exception: return x * 1", STATE),
    ("m.n = m.epoch = 0", "y = x + m.epoch; m.n += 1; m.epoch = m.n // 50; return y", STATE),
    ("log = []", "log.append(x); return log[-50] if len(log) >= 50 else x", STATE),
    ("log = [0] * 50", "log.append(x); return x + log[-50]", STATE),
    ("q = collections.deque([0] * 50)", "q.append(x); return x + q.popleft()", STATE),
    ("q = [0] * 50", "q.append(x); return x + q.pop(0)", STATE),
    ("q = [2] + [1] * 50", "return x * q.pop()", STATE),
    ("k, m.n = functools.lru_cache(8)(abs), 0", "m.n += 1; return x * (k(m.n) < 50)", STATE),
    ("it = iter([1] * 50 + [2])", "return x * next(it)", "`it`"),
    ("it = itertools.cycle([1] * 50 + [2])", "return x * next(it)", STATE),
    ("step = (k // 50 for k in range(99)).__next__", "return x + step()", STATE),
    ("k = contextvars.ContextVar('k', default=1)", "return x * k.get()", "cannot be watched"),
    ("own = threading.local(); own.k = 1", "return x * own.k", "cannot be watched"),
    ("", "return x if x == 2 * x - 2 else -x", BRANCH),
    ("", "return x if x != x * x else -x", BRANCH),
    ("w = Value(2.0)", "return x if w == x else -x", BRANCH),
    ("", "return x if x in {1, 2} else -x", BRANCH),
    ("", "return x if x + 1 in [2 * x] else -x", BRANCH),
    ("", "return x * {1: 5.0}.get(x, 1.0)", BRANCH),
    ("", "return x * {(1, 'a'): 5.0}.get((x - 1, 'a'), 1.0)", BRANCH),
    ("", "return x * len({x, x * x})", BRANCH),
    ("", "return x * {'17.5': 5.0}.get(f'{x}', 1.0)", BRANCH),
    ("", "return x * {'17.5': 5.0}.get('%s' % x, 1.0)", BRANCH),
    ("", "return x * {'17.5': 5.0}.get('{}'.format(x), 1.0)", BRANCH),
    ("", "return x if str(x) == '17.5' else -x", BRANCH),
    ("", "return x if repr(x) != '17.5' else -x", BRANCH),
    ("", "return x * {'row 2.0': 5.0}.get(f'row {x}', 1.0)", BRANCH),
    ("", "return x * {'row 700.0': 5.0}.get(f'row {x}', 1.0)", BRANCH),
    ("", "key = 'row ' + str(x); return -x if key in {'row 700.0'} else x", BRANCH),
    ("def key(x): return f'{x},{x}'", "return -x if key(x) == '700.0,700.0' else x", BRANCH),
    ("k = collections.Counter(['a700.0'])", "return x + k[f'a{x}']", BRANCH),
    ("", "return -x if f'a{x}'.startswith('a700') else x", BRANCH),
    ("m.n = 0", "m.n += 1; return x * {'call 50': 2}.get(f'call {m.n}', 1)", BRANCH),
    ("", "return -x if isinstance(x, float) and x > 500 else x", BRANCH),
    ("", "return -x if type(x) is float and not x - 700 else x", BRANCH),
    ("", "return min(x, 500) if isinstance(x, float) else x", BRANCH),
    ("", "return int(x) if isinstance(x, float) else x", BRANCH),
    ("", "k = {700: 0}; return k[x] if type(x) is float else x", BRANCH),
    ("", "return x.min(500) if isinstance(x, Value) else x", BRANCH),
    ("", "return x % 1000 - x if np.isscalar(x) and x > 500 else x", BRANCH),
    ("", "if isinstance(x, float) and x > 500: return 0\nreturn x.tanh()", BRANCH),
    ("g = lambda v: min(v, 500) if type(v) is float else v", "return g(x) * g(2.0)", BRANCH),
    ("", "try: return x.relu() - (-x).relu()\nexcept AttributeError: return min(x, 500)", BRANCH),
    ("", "return x * copy.copy(x)", "a copy of a Value"),
    ("", "return copy.deepcopy([2 * x])[0]", "a copy of a Value"),
    ("w = Value(2.0)", "return x * pickle.loads(pickle.dumps(w))", "a copy of a Value"),
    ("", "return x * (np.array([x]) == np.array([x * x])).sum()", BRANCH),
    ("", "return x * (np.ones(1) * x == [x * x]).sum()", BRANCH),
    ("", "return x if isinstance(x, float) else -x", BRANCH),
    ("", "return x if isinstance(x + 1, numbers.Real) else x * x", BRANCH),
    ("", "return x if type(x) is float else -x", BRANCH),
    ("", "return x if np.isscalar(x) else -x", BRANCH),
    ("", "match x:\n    case float(): return x\nreturn -x", BRANCH),
    ("g = functools.singledispatch(abs); g.register(float, operator.neg)", "return g(x)", BRANCH),
    ("", "try: return 1 / (x - 1)\nexcept ZeroDivisionError: return x", BRANCH),
    ("", "try: return max(x, 0)\nexcept TypeError: return x", BRANCH),
]  # fmt: skip
ACCEPTED = [
    ("m.log = []", "m.log.append(2 * x); return 2 * x"),
    ("m.log = []", "m.log.append(2 * x); return m.log[-1]"),
    ("m.log = []", "m.log += [x]; return x"),
    ("m.log = collections.deque([0] * 3, maxlen=3)", "m.log.append(x); return x"),
    ("m.log = {'x': []}", "m.log['x'].append(x); return x"),
    ("m.log = set(); w = Value(2.0)", "m.log.add(w * x); return w * x"),
    ("m.log, m.n = {}, 0", "m.n += 1; m.log[m.n] = x; return x"),
    ("note = [].append", "note(x); return x"),
    ("def note(x, log=[]): log.append(x)", "note(x); return x"),
    ("note = functools.partial(lambda log, x: log.append(x), [])", "note(x); return x"),
    ("", "with open(os.devnull, 'a') as file: print(x, file=file)\nreturn x"),
    ("m.file = io.StringIO()", "print(x, file=m.file); return x"),
    ("log = logging.getLogger('model')", "log.warning('got %s', x); return x"),
    ("ids, log = itertools.count(), []", "log.append((next(ids), x)); return x"),
    ("m.n = 0", "m.n += 1; print(f'call {m.n}'); return x"),
    ("n = 0", "global n; n += 1\nif n % 100 == 0: print(round(n), x)\nreturn x"),
    ("m.n = 0", "m.n += 1\nif m.n == 1 or not m.n % 9: print('%d' % m.n); print()\nreturn x"),
    ("m.n = 0", "m.n += 1\nif m.n < 3: print('early')\nelse: print('late')\nreturn x"),
    ("m.n = 0", "for _ in 1, 2:\n    m.n += 1\n    if m.n > 9: print(m.n)\nreturn x"),
    ("log = []", "log.append(x); print(f'call {len(log)}'); return x"),
    ("log = []\ndef tell():\n    if len(log) > 2: print(log)", "log.append(x); tell(); return x"),
    ("", "t = time.time(); y = x * x; print(f'{time.time() - t:.3f}'); return y"),
    ("now, log = time.perf_counter, []", "t = now(); log.append(round(now() - t, 3)); return x"),
    ("log = []", "line = f'got {x}'; log.append(line); return x"),
    ("log = []", "log.append(copy.deepcopy(x)); return x"),
    ("m.w, w = None, Value(2.0)", "if m.w is None: m.w = copy.copy(w)\nreturn m.w * x"),
    ("class A:\n    def g(self): pass\na = A(); m.g = weakref.WeakMethod(a.g)", "m.g(); return x"),
    ("Box.n = 0", "Box.n += 1; return x"),
    ("m.n = collections.Counter()", "m.n['calls'] += 1; return x"),
    ("m.n = np.zeros(1)", "m.n += 1; return x"),
    ("", "m.last = x * x; return m.last"),
    ("class A: __slots__ = 'last',\na = A()", "a.last = x * x; return a.last + 1"),
    ("m.parts = []", "m.parts.clear(); m.parts.append(x * x); return m.parts[-1]"),
    ("m.parts = np.zeros(2, object)", "m.parts[:] = x, x * x; return m.parts.sum()"),
    ("m.w = None", "if m.w is None: m.w = Value(random.Random(0).random())\nreturn m.w * x"),
    ("k = functools.cache(lambda n: n + 1)", "return x * k(1) * k(2)"),
    ("", "return collections.namedtuple('Row', 'a')(x).a * eval('2')"),
    ("k = functools.lru_cache(8)(lambda n: n + 1)", "return x * k(1) * k(2)"),
    ("import rich", "rich.print(x); return x"),
    ("m.lock = threading.Lock()", "with m.lock: return x * 2"),
    ("m.rng, m.it = random.Random(), iter([1])", "return x * 2"),
    ("m.on = False", "return x * random.random() if m.on else x"),
    ("", "return x * random.Random(0).random() * np.random.default_rng(0).random()"),
    ("", "return (x if isinstance(x, Value) else Value(x)).tanh()"),
    ("", "return (Value(x) if isinstance(x, (int, float)) else x).tanh()"),
    ("", "return sum(x if isinstance(x, list) else [x])"),
    ("", "return x.exp() if isinstance(x, Value) else math.exp(x)"),
    ("", "v, i = [x], 0\nif not isinstance(v[i], Value): v[i] = Value(v[i])\nreturn v[i].relu()"),
    ("def up(v): return Value(v)", "if not isinstance(x, Value): x = up(x)\nreturn x.relu()"),
    ("", "return sum([v if type(v) is Value else Value(float(v)) for v in (x, 2)]).relu()"),
    ("m.k = 2", "if not isinstance(x, Value | float): raise TypeError\nreturn x * max(m.k, 1)"),
    ("k = {'a': 2}", "print(f'got {x}'); return x * k.get('a')"),
    ("log, m.kind = [], 'relu'", "log.append(f'got {x}'); return x * (m.kind == 'relu')"),
    ("a, b = Value(2.0), Value(2.0)", "return x * {a: 3, b: 4}[b] * (a != b) * (a in [b, a])"),
    ("import abc\nclass A(abc.ABC): k = 2\na = A()", "return x * a.k * isinstance(a, A)"),
]  # fmt: skip


@each_way
@pytest.mark.parametrize(("setup", "body", "cause"), REFUSED, ids=[row[1] for row in REFUSED])
def test_refused(way, setup, body, cause):
    with pytest.raises(TypeError, match=cause):
        way(program(setup, body))


@each_way
@pytest.mark.parametrize(("setup", "body"), ACCEPTED, ids=[row[1] for row in ACCEPTED])
def test_accepted(way, setup, body):
    assert way(program(setup, body)) == pytest.approx(in_python(way, program(setup, body)))


@pytest.mark.parametrize(
    ("write", "read"),
    [
        ("np.save(file, [2.0])", "np.load(path)[0]"),
        ("np.savetxt(file, [2.0])", "float(np.loadtxt(path))"),
        ("np.array([2.0]).tofile(file)", "np.fromfile(path)[0]"),
        ("np.array([2.0]).tofile(file)", "np.memmap(path, float)[0]"),
        ("import pandas as pd; file.write(b'a\\n2')", "pd.read_csv(path).a[0]"),
    ],
)
def test_a_library_may_read_a_file_once_but_not_in_each_call(write, read, tmp_path):
    setup = f"path = {str(tmp_path / 'k')!r}\nwith open(path, 'wb') as file: {write}"
    with pytest.raises(TypeError, match="reads a file"):
        by_jit(program(setup, f"return x * {read}"))
    once = program(setup, f"if not vars(m): m.k = {read}\nreturn x * m.k")
    assert by_jit(once) == [2 * x for x in ROWS]


def each_use(f, X):
    def trained():
        w = Value(1.0)
        options = {"loss": "output", "optimizer": SGD([w], 0), "epochs": 1}
        return len(X) * fit(lambda x: w * f(x), X, None, **options).losses[0]

    return lambda: sum(map(jit(f), X)), lambda: predict(f, X).sum(), trained


@pytest.mark.parametrize(
    ("f", "kind", "fine", "not_fine"),
    [
        (lambda x: x[0] + x[1], bool, [1, 0], [1, 1]),
        (lambda x: x[0] * x[1] / 2, np.uint8, [15, 17], [16, 16]),
        (lambda x: (x[0] - 128) / 128, np.uint8, [128, 0], [127, 0]),
        (lambda x: abs(x[0]) + 0.5, np.int8, [-127, 0], [-128, 0]),
        (lambda x: x[0] ** 3, np.int64, [2**20, 0], [2**21, 0]),
        (lambda x: x[0] ** x[1], np.int64, [2, 3], [2, -1]),
    ],
)
def test_numpys_whole_numbers_are_refused_where_they_are_not_floats(f, kind, fine, not_fine):
    X = np.array([fine, fine, not_fine, fine], kind)
    for use in *each_use(f, X), *each_use(f, list(X)):
        with pytest.raises(TypeError, match=r"astype\(float\)"):
            use()
    for table in X[:2], X.astype(float), X.tolist():
        for use in each_use(f, table):
            assert use() == pytest.approx(sum(float(f(x)) for x in table))


def test_whole_numbers_that_python_would_not_wrap_around_are_accepted():
    X = np.array([[200, 100]], np.uint8)
    assert predict(lambda x: np.sum(x) / 2, X) == 150
    assert predict(lambda x: np.sum(x), X > 0) == 2
    assert jit(grad(lambda x: x[0] ** -1))(np.array([2])) == -0.25
    with pytest.raises(TypeError, match="astype"):
        jit(lambda a, b: a + b)(X[0, 0], 100)
    with pytest.raises(TypeError, match="//"):
        predict(lambda x: x[0] // 2, X)


def test_all_that_was_hidden_is_put_back():
    scope = program("log = m.log = []; m.n = m.tens = 0", "m.log.append(x); m.n += 1; return x")
    by_jit(scope)
    m = scope["m"]
    assert m.log is scope["log"] and m.n == len(m.log) == 2
    exec("def f(x): m.n += 1; m.tens = m.n // 10; return x", scope)
    with pytest.raises(TypeError):
        by_jit(scope)
    assert (m.n, m.tens) == (4, 0)
    assert Value.__hash__ is object.__hash__ and sys.getprofile() is None


def test_a_type_test_is_judged_for_each_type_of_argument():
    def f(x, k):
        return x.exp() * (2 if isinstance(k, int) else 3)

    compiled = jit(f)
    assert compiled(0.0, 1.5) == f(Value(0.0), 1.5).data
    with pytest.raises(TypeError, match="branching on a type"):
        compiled(0.0, 1)
    with pytest.raises(TypeError, match="branching on a type"):
        jit(lambda k: "whole" if isinstance(k, int) else "real")(1)


@pytest.mark.parametrize(
    "weight", [lambda t: {1: 5.0}.get(t, 1.0), lambda t: 5.0 if isinstance(t, int) else 1.0]
)
def test_a_loss_may_not_branch_on_its_target(weight):
    w = Value(1.0)
    options = {"loss": lambda y, t: weight(t) * (y - t) ** 2, "optimizer": SGD([w], 0.1)}
    with pytest.raises(TypeError, match="branching"):
        fit(lambda x: w * x, [1, 2], [0.5, 1], epochs=1, **options)


@pytest.mark.parametrize("read", ["optimizer.steps", "w.grad", "optimizer.state[0][0]"])
def test_fit_refuses_a_model_that_reads_what_training_changes(read):
    scope = load(
        "w = Value(1.0); optimizer = SGD([w], 0.1, momentum=0.5)",
        f"def f(x): return w * x * (1 + {read})",
        "def g(x): return w * x * (1 + optimizer.lr)",
    )
    options = {"loss": "output", "optimizer": scope["optimizer"], "epochs": 1}
    with pytest.raises(TypeError, match=STATE):
        fit(scope["f"], [1], None, **options)
    assert fit(scope["g"], [1], None, **options).losses == [1.1]


@pytest.mark.parametrize("factor", ["np.random.rand()", "next(self.factors)", "0.5"])
def test_an_optimiser_of_ones_own_is_held_to_the_same_rule(factor):
    scope = load(f"""
        class Mine(SGD):
            factors = itertools.cycle([1, 1, 1, 0.5])
            def update(self, rates, grad):
                return (-rates[0] * grad * {factor},)
        w = Value(1.0)
        def train():
            fit(lambda x: w * x, [1], None, loss="output", optimizer=Mine([w], 1), epochs=3)
    """)
    if factor == "0.5":
        scope["train"]()
        assert scope["w"].data == 1 - 3 * 0.5
    else:
        with pytest.raises(TypeError, match=RANDOM):
            scope["train"]()


def test_a_method_put_into_our_own_classes_is_looked_at_too(monkeypatch):
    net = MLP.from_weights([[[2.0]]], activation="linear", output="linear")
    compiled, call, draw = jit(net), Neuron.__call__, random.Random(0)
    assert compiled([1.0]) == 2
    monkeypatch.setattr(Neuron, "__call__", lambda self, x: 3 * call(self, x))
    assert compiled([1.0]) == predict(net, [[1.0]]) == net([1.0]).data == 6
    monkeypatch.setattr(Neuron, "__call__", lambda self, x: call(self, x) * (draw.random() < 2))
    with pytest.raises(TypeError, match=RANDOM):
        predict(net, [[1.0]])


def test_a_row_that_would_act_otherwise_as_an_array_is_refused():
    X = [[1.0, 2.0], [3.0, 4.0]]
    with pytest.raises(TypeError, match="arrive as lists"):
        predict(lambda x: (2 * x)[0], np.array(X))
    assert predict(lambda x: (2 * x)[0], X).tolist() == [(2 * x)[0] for x in X]
    assert predict(lambda x: (2 * np.array(x))[0], np.array(X)).tolist() == [2, 6]


@pytest.mark.parametrize(
    "row", [[True, 2.0], (np.True_, 2), range(1, 3), ["1", "2"], np.array([1, 2], object)]
)
def test_a_type_test_is_tried_on_rows_of_any_kind(row):
    assert predict(lambda x: x[0] * x[1] if hasattr(x, "__len__") else 0, [row]).tolist() == [2]


def test_a_boolean_of_the_table_is_no_node():
    assert predict(lambda k: 1 + k, [False, True]).tolist() == [1, 2]
    with pytest.raises(TypeError, match=BRANCH):
        predict(lambda k: k * (2 if k is True else 1), [False, True])


def test_printing_to_a_notebook_is_no_state(monkeypatch):
    scope = load("""
        class Stream:
            def write(self, text):
                global last
                last, self.idle = time.time(), time.time() - globals().get("last", 0)
    """)
    monkeypatch.setattr(sys, "stdout", scope["Stream"]())
    assert jit(lambda x: print(x) or 2 * x)(1.0) == 2


def test_changing_an_argument_is_refused():
    def add_to(total, x):
        total[0] += x
        return total[0]

    with pytest.raises(TypeError, match="changes a list"):
        jit(add_to)([0.0], 1.0)
    assert jit(lambda total, x: add_to(list(total), x))([2.0], 1.0) == 3


def test_an_error_that_no_output_needs_is_still_raised():
    slope = grad(lambda x: x.log())
    compiled = jit(slope)
    assert compiled(2.0) == slope(2.0)
    for f in slope, compiled, lambda x: predict(slope, [2.0, x]):
        with pytest.raises(ValueError, match=r"log\(-1.0\)"):
            f(-1.0)


def test_an_error_that_is_caught_later_gives_what_python_gives():
    f = program("", "try: return 1 / (x - 2)\nexcept ZeroDivisionError: return 0")
    assert by_jit(f) == by_predict(f) == in_python(by_jit, f)


def test_a_profiler_carries_on():
    def after():
        pass

    with cProfile.Profile() as profile:
        jit(lambda x: x + 1)(1.0)
        after()
    assert after.__code__ in [entry.code for entry in profile.getstats()]
