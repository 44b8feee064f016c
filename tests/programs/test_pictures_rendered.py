"""Pictures as laid out by the system's `dot`, and by the Graphviz inside pygraphviz."""

import itertools
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import graphviz
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tinygrad221 import Problem, Value, draw
from tinygrad221.errors import InputError
from tinygrad221.textbook.problems import example_names


@pytest.fixture(params=["system", "bundled"], scope="class")
def either_graphviz(request):
    assert shutil.which("dot"), "These tests need Graphviz."
    with pytest.MonkeyPatch.context() as patch:
        if request.param == "bundled":
            patch.setenv("PATH", "")
        yield


def lines(picture):
    svg = ElementTree.fromstring(picture.pipe("svg"))
    return [
        "".join(text.itertext()).replace("\xa0", " ").strip() for text in svg.findall(".//{*}text")
    ]


def network(shape):
    layers = [
        {"activation": "tanh", "weights": [[-0.123456] * n] * m, "biases": [-0.654321] * m}
        for n, m in itertools.pairwise(shape)
    ]
    return Problem(inputs=[-0.75] * shape[0], targets=[0.5] * shape[-1], layers=layers)


@pytest.mark.usefixtures("either_graphviz")
class TestEitherGraphviz:
    @pytest.mark.parametrize("view", ["graph", "network"])
    def test_formats(self, view, tmp_path):
        for suffix, start in [("svg", b"<?xml"), ("png", b"\x89PNG"), ("PDF", b"%PDF")]:
            draw("two-two-one", tmp_path / f"picture.{suffix}", view=view)
            assert (tmp_path / f"picture.{suffix}").read_bytes().startswith(start)
        assert {"wx1h1 = 0.2", "grad −0.0115"} <= set(lines(draw(view=view)))

    def test_it_is_a_digraph_that_renders(self, tmp_path):
        picture = draw(Value(1.0))
        picture.node("mine", "my own note")
        assert isinstance(picture, graphviz.Digraph)
        written = picture.render(tmp_path / "g", format="svg", cleanup=True)
        assert "my own note" in Path(written).read_text(encoding="utf-8")
        picture.render(outfile=tmp_path / "h.png", cleanup=True)
        assert sorted(path.name for path in tmp_path.iterdir()) == ["g.svg", "h.png"]

    def test_render_can_be_told_not_to_overwrite(self, tmp_path):
        (old := tmp_path / "g.svg").write_text("mine")
        with pytest.raises(graphviz.FileExistsError):
            draw(Value(1.0)).render(tmp_path / "g", format="svg", raise_if_result_exists=True)
        assert old.read_text() == "mine"
        with pytest.raises(ValueError, match="source file"):
            draw(Value(1.0)).render(tmp_path / "h.svg", outfile=tmp_path / "h.svg")

    def test_a_renderer_is_used(self, tmp_path):
        written = draw(Value(1.0)).render(tmp_path / "g", format="svg", renderer="cairo")
        assert Path(written).name == "g.cairo.svg"
        assert "glyph" in Path(written).read_text()  # Cairo draws letters as outlines

    def test_dpi_is_the_users_to_set(self):
        def width(picture):
            return int.from_bytes(picture.pipe("png")[16:20])

        usual, by_statement, by_attribute = (draw(Value(1.0)) for _ in range(3))
        by_statement.attr(dpi="96")
        by_attribute.graph_attr["dpi"] = "96"
        assert width(by_statement) == width(by_attribute) == pytest.approx(width(usual) / 2, 0.05)

    def test_images_are_found_beside_the_source(self, tmp_path):
        draw(Value(1.0), tmp_path / "logo.png")
        picture = draw(Value(2.0))
        picture.node("logo", image="logo.png")
        assert "logo.png" in Path(picture.render(tmp_path / "g", format="svg")).read_text()

    @pytest.mark.parametrize("label", ["<<b>open>", "<<>"])
    def test_a_bad_label_is_not_a_missing_program(self, label):
        picture = draw(Value(1.0))
        picture.node("mine", label)
        with pytest.raises(InputError, match="line") as refusal:
            picture.pipe("svg")
        assert "Install" not in str(refusal.value)

    def test_in_a_notebook_it_is_uncropped_and_on_white(self):
        svg = ElementTree.fromstring(draw()._repr_mimebundle_()["image/svg+xml"])
        assert "max-width: 100%" in svg.get("style")
        assert svg.find("{*}g").get("transform").startswith("scale(1 1)")
        assert svg.find("{*}g/{*}polygon").get("fill") == "#ffffff"

    @settings(max_examples=12, derandomize=True, deadline=None)
    @given(st.text("ab<>&;#\\NG\"'[]{}|:-^δ", min_size=2, max_size=12))
    @example("a|b{c}")
    @example("<b>&")
    @example("\\N")
    @example("δ₁")
    @example("&amp;")
    @example("--> ]")
    def test_labels_appear_literally(self, label):
        x = Value(1.0, label=label)
        found = lines(draw(Value(2.0, (x,), "f<&", label="y")))
        assert f"{label} = 1" in found and f"y = f<&({label})" in found

    def test_a_control_character_is_spelt_out(self):
        assert "a\\x00\\nb = 1" in lines(draw(Value(1.0, label="a\0\nb")))

    @pytest.mark.parametrize("shape", [(2, 2, 1), (2, 2, 2), (3, 2, 1), (4, 3, 2), (2, 9, 9, 1)])
    @pytest.mark.parametrize(("direction", "digits"), [("LR", 4), ("LR", 9), ("TB", 6)])
    def test_nothing_in_a_network_overlaps(self, shape, direction, digits):
        picture = draw(network(shape), view="network", direction=direction, digits=digits)
        rows = [row.split() for row in picture.pipe("plain", encoding="utf-8").splitlines()]
        boxes = {row[1]: [float(x) for x in row[2:6]] for row in rows if row[0] == "node"}
        assert len(boxes) > sum(shape) / 2
        for (a, (x, y, w, h)), (b, (u, v, s, t)) in itertools.combinations(boxes.items(), 2):
            assert abs(x - u) >= (w + s) / 2 or abs(y - v) >= (h + t) / 2, (a, b)

    @pytest.mark.parametrize("name", example_names())
    def test_every_example_is_laid_out_with_its_title(self, name):
        found = " ".join(lines(draw(name, expanded=True)))
        assert Problem.load(name).title in found


@pytest.fixture
def stuck_dot(tmp_path, monkeypatch):
    """A `dot` that never ends. It writes its process id to the pipe that is returned."""
    os.mkfifo(pipe := tmp_path / "pid")
    (tmp_path / "dot").write_text(f"#!/bin/sh\necho $$ > '{pipe}'\nexec sleep 600\n")
    (tmp_path / "dot").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    return pipe


def test_layout_has_a_time_limit(stuck_dot, tmp_path):
    with pytest.raises(InputError, match=r"more than 0\.2 s"):
        draw(Value(1), tmp_path / "g.svg", timeout=0.2)
    assert not (tmp_path / "g.svg").exists()


def test_ctrl_c_stops_the_layout(stuck_dot, tmp_path):
    command = [sys.executable, "-m", "tinygrad221", "draw", "-o", tmp_path / "g.svg"]
    with subprocess.Popen(
        command,
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a shell may ignore it
    ) as process:
        layout = int(stuck_dot.read_text())
        os.killpg(process.pid, signal.SIGINT)  # as a terminal does
        assert process.communicate(timeout=20)[1] == b""
    assert process.returncode == 130
    with pytest.raises(ProcessLookupError):
        os.kill(layout, 0)
