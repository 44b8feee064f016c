"""A compiled function follows every change to what it reaches, as plain Python does."""

import site
import sys
import types

import pytest
from sources import load, number

from tinygrad221 import MLP, SGD, Value, jit
from tinygrad221.compiler import assembly

PANDAS = "import pandas as pd\n"
# The setup, a number that f reads, and a change to that number.
CHANGES = [
    ("m = Box(coef=[1, 2])", "m.coef[1]", "m.coef[1] = 10"),
    ("m = Box(cfg=Box(inner=Box(scale=2)))", "m.cfg.inner.scale", "m.cfg.inner.scale = 5"),
    ("m = Box(data=[1.0])", "sum(m.data)", "m.data.append(4.0)"),
    ("m = Box(a=[1, 2], b=[3])", "sum(m.a)", "m.b.insert(0, m.a.pop())"),
    ("m = Box(a=[1], b=[2, 3])", "sum(m.b)", "m.a.append(m.b.pop())"),
    ("m = Box(d={'a': 2})", "m.d.get('a', 7)", "m.d['b'] = m.d.pop('a')"),
    ("m = Box(a=2)", "getattr(m, 'a', 7)", "m.b = m.a; del m.a"),
    ("d = {Box(k=2): 0}", "next(iter(d)).k", "next(iter(d)).k = 3"),
    ("d = collections.OrderedDict(a=1, b=2)", "next(iter(d.values()))", "d.move_to_end('a')"),
    ("d = collections.defaultdict(float)", "d['k'] + 1", "d['k'] += 2"),
    ("d = collections.Counter('aab')", "d['a']", "d.update('a')"),
    ("d = {'a': 1}; v = d.values()", "sum(v)", "d['b'] = 2"),
    ("d = {'a': 1}; v = types.MappingProxyType(d)", "v['a']", "d['a'] = 2"),
    ("m = Box(q=collections.deque([1, 2]))", "m.q[0]", "m.q.rotate()"),
    ("m = Box(s={1, 2})", "sum(m.s)", "m.s.add(3)"),
    ("m = Box(t=(1, [2]))", "m.t[1][0]", "m.t[1][0] = 3"),
    ("m = Box(a=array.array('d', [1]))", "m.a[0]", "m.a[0] = 2"),
    ("m = Box(a=bytearray([1]))", "m.a[0]", "m.a[0] = 2"),
    ("b = bytearray([1]); v = memoryview(b)", "v[0]", "b[0] = 2"),
    ("c = ctypes.c_double(1)", "c.value", "c.value = 2"),
    ("a = np.ones((3, 3)); m = Box(b=Box(v=a.T[::2]))", "m.b.v[1, 1]", "a[1, 2] = 5"),
    ("a = np.arange(6.0)", "len(a)", "a.resize((2, 3))"),
    ("a = np.ma.array([1.0, 2.0])", "a.sum()", "a[1] = np.ma.masked"),
    ("a = np.array([[Value(1.0), 2]]).T", "a.sum()", "a[1, 0] = 3"),
    ("a = np.array([Box(k=1)])", "a[0].k", "a[0].k = 2"),
    ("a = np.ones(2, [('k', float)]); r = a[0]", "r['k']", "a['k'] = 2"),
    ("p = np.poly1d([1.0, 2.0])", "p(2.0)", "p[0] = 5"),
    (PANDAS + "m = Box(t=pd.DataFrame({'a': [1.0]}))", "m.t['a'][0]", "m.t.loc[0, 'a'] = 2"),
    (PANDAS + "t = pd.DataFrame({'a': [1], 'b': [2]})", "t.a.sum()", "t.columns = ['b', 'a']"),
    (PANDAS + "s = pd.Series({'a': 1.0})", "s.sum()", "s['b'] = 2.0"),
    (PANDAS + "s = pd.Series([Value(1.0)])", "s[0]", "s[0].data = 2"),
    ("class A: k = 1\nclass B(A): pass\nm = B()", "m.k", "A.k = 2"),
    ("class A: k = 1\nm = A()", "m.k", "m.k = 2"),
    ("class A: k = 1\nclass B: k = 2\nm = A()", "m.k", "m.__class__ = B"),
    ("class A: __slots__ = 'k',\nm = A(); m.k = [1]", "m.k[0]", "m.k[0] = 2"),
    ("class A: __slots__ = 'k',\nm = A(); m.k = 1", "m.k", "m.k = 2"),
    ("K = 1\nclass A: k = property(lambda self: K)\nm = A()", "m.k", "K = 2"),
    ("class A:\n    def k(self): return 1\nm = A()", "m.k()", "A.k = lambda self: 2"),
    ("class A(dict): pass\nm = A(); m.k = 1", "m.k", "m.k = 2"),
    ("class E(enum.Enum): a = 1; b = 2\nm = Box(e=E.a)", "m.e.value", "m.e = E.b"),
    ("m = dataclasses.make_dataclass('M', ['k'], slots=True)(1)", "m.k", "m.k = 2"),
    ("m = Box(k=1); r = weakref.ref(m)", "r().k", "m.k = 2"),
    ("class A:\n    def g(s): return s.k\nm = A(); m.k = 1; r = weakref.WeakMethod(m.g)",
     "r()()", "m.k = 2"),
    ("cfg = types.ModuleType('cfg'); cfg.k = [1]", "cfg.k[0]", "cfg.k[0] = 2"),
    ("cfg = types.ModuleType('cfg'); cfg.k1 = 1; n = 1", "getattr(cfg, f'k{n}')", "cfg.k1 = 2"),
    ("K = 1; name = 'K'", "globals()[name]", "K = 2"),
    ("", "abs(-2)", "abs = lambda x: 5"),
    ("def g(k=[1]): return k[0]", "g()", "g.__defaults__[0][0] = 2"),
    ("def g(*, k=1): return k", "g()", "g.__kwdefaults__['k'] = 2"),
    ("def g(): return g.k\ng.k = 1", "g()", "g.k = 2"),
    ("ks = [1]; g = functools.partial(sum, ks)", "g()", "ks.append(2)"),
    ("K = 1; g = functools.cache(lambda: K)", "g()", "K = 2; g.cache_clear()"),
    ("ks = [1]; g = jit(lambda x: x * ks[0])", "g(1.0)", "ks[0] = 2"),
    ("w = Value(1.0); w.grad = 2.0", "w.grad", "(w * 3).backward()"),
    ("net = MLP(1, [1])", "net.parameters()[1].grad + 1", "net([1.0]).backward()"),
    ("m = Box(k=[1]); get = operator.attrgetter('k')", "get(m)[0]", "m.k[0] = 2"),
    ("m = Box(k=[1]); name = 'k'", "getattr(m, name)[0]", "m.k[0] = 2"),
    ("m = Box(k=[1]); d = vars(m)", "sum(*d.values()) * bool(m)", "m.k[0] = 2"),
    ("m = Box(k=[1])", "int('{0.k[0]}'.format(m))", "m.k[0] = 2"),
    ("m = Box(k=[1])", "len(pickle.dumps([m.__dict__]))", "m.k.append(2)"),
    ("m = types.SimpleNamespace(k=[1])", "len(str(m))", "m.k.append(2)"),
    ("m = dataclasses.make_dataclass('M', ['k'])([1])", "dataclasses.astuple(m)[0][0]",
     "m.k[0] = 2"),
    ("m = collections.UserList([1])", "m[0]", "m[0] = 2"),
    ("w = Value(1.0); w.scale = 2", "w.scale", "w.scale = 3"),
    ("net = MLP(1, [1]); o = SGD(net.parameters(), 0.5)", "o.lr", "o.lr = 0.25"),
]  # fmt: skip


@pytest.mark.parametrize(("setup", "read", "change"), CHANGES, ids=[row[2] for row in CHANGES])
def test_a_change_is_followed_and_nothing_else_traces_again(setup, read, change):
    scope = load(setup, "runs = []", f"def f(x): runs.append(1); return x * ({read})")
    f, compiled, seen = scope["f"], jit(scope["f"]), []
    for step in "", change:
        exec(step, scope)
        seen.append(number(f(3.0)))
        assert compiled(3.0) == seen[-1]
        scope["runs"].clear()
        assert compiled(6.0) == 2 * seen[-1]
        assert not scope["runs"]
    assert seen[0] != seen[1]


def test_an_attribute_that_is_never_read_is_not_looked_into():
    scope = load("""
        m, runs = Box(k=[2], table=np.ones(3)), []
        def f(x): runs.append(1); return x * m.k[0]
    """)
    compiled = jit(scope["f"])
    compiled(1.0)
    scope["runs"].clear()
    scope["m"].table[0] = 5
    assert compiled(1.0) == 2 and not scope["runs"]


def test_the_environment_and_a_module_imported_within(monkeypatch):
    settings = types.ModuleType("some_settings")
    monkeypatch.setitem(sys.modules, "some_settings", settings)
    f = load("""
        def f(x):
            from some_settings import shift
            return x * float(os.getenv("SOME_SCALE")) + shift
    """)["f"]
    compiled = jit(f)
    for scale, settings.shift in ("1", 0), ("2", 0), ("2", 5):
        monkeypatch.setenv("SOME_SCALE", scale)
        assert compiled(3.0) == f(3.0)


def test_a_model_from_an_installed_package():
    scope = load("SCALE = 2\ndef f(x): return x * SCALE")
    scope["__file__"] = f"{site.getsitepackages()[0]}/program.py"
    compiled = jit(scope["f"])
    for scope["SCALE"] in 2, 3:
        assert compiled(5.0) == scope["f"](5.0)


def test_objects_as_arguments_are_not_confused_by_their_equality():
    class Named:
        def __init__(self, k):
            self.k = k

        __eq__, __hash__ = lambda *_: True, lambda _: 0

    compiled = jit(lambda m, x: m.k * x)
    assert [compiled(Named(k), 3.0) for k in (1, 2)] == [3, 6]


@pytest.fixture
def compilations(monkeypatch):
    names, compile_ = [], assembly.Assembly.compile
    monkeypatch.setattr(
        assembly.Assembly, "compile", lambda code, name: names.append(name) or compile_(code, name)
    )
    return names


def test_new_numbers_reuse_the_machine_code_and_a_new_formula_does_not(compilations):
    m = types.SimpleNamespace(coef=[1, 1], power=2, w=Value(1.0))

    def f(x):
        return m.w * sum(c * x for c in m.coef) ** m.power

    compiled = jit(f)
    for m.coef[1], m.w in (1, Value(1.0)), (0, Value(2.0)), (-2.5, Value(3.0)):
        assert compiled(3.0) == f(3.0).data
    assert len(compilations) == 1
    m.coef.append(4)
    assert compiled(3.0) == f(3.0).data
    m.power = 3
    assert compiled(3.0) == f(3.0).data
    assert len(compilations) == 3


def test_a_primitives_own_numbers_are_followed():
    scope = load("k = 2; f = primitive(lambda x: k * x, lambda x: k)")
    compiled = jit(scope["f"])
    for scope["k"] in 2, 3:
        assert compiled(5.0) == scope["f"](5.0)


def test_training_between_calls_does_not_trace_again():
    net, runs = MLP(1, [2, 1], "tanh"), []
    compiled, optimizer = jit(lambda x: runs.append(1) or net(x)), SGD(net.parameters(), 0.1)
    for _ in range(3):
        net.loss([1.0], [5.0]).backward()
        optimizer.step()
        assert compiled([1.0]) == pytest.approx(net([1.0]).data)
    assert runs == [1, 1]


def test_frozen_follows_the_data_of_weights_and_nothing_else():
    w, scale = Value(2.0), [10]
    compiled = jit(lambda x: w * x * scale[0], frozen=True)
    assert compiled(1.0) == 20
    w.data, scale[0] = 3, 100
    assert compiled(1.0) == 30
