"""The report is read back with an HTML parser, and its images with an XML parser."""

import base64
import json
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest

import svmqp
from svmqp.cli.main import main
from svmqp.report import report_html

DATA = "<script>,$x_1$,kind\n3,3,</p>是\n4,3,</p>是\n1,1,-no\n"


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.texts, self.links = set(), [], []
        self.feed(source)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.links += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        self.texts.append(data)

    def image_texts(self, index):
        svg = base64.b64decode(self.links[index].removeprefix("data:image/svg+xml;base64,"))
        return list(ElementTree.fromstring(svg).itertext())


@pytest.fixture
def data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data.csv").write_text(DATA, encoding="utf-8")
    return tmp_path / "data.csv"


def written(data):
    return Page(data.with_name("out.html").read_text(encoding="utf-8"))


def test_the_page_has_the_proof_and_names_stay_text(data, capsys):
    assert main(["verify", "data.csv", "--exact", "--json", "--report", "out.html"]) == 0
    assert json.loads(capsys.readouterr().out)["ok"]
    page = written(data)
    assert any(text.startswith("VERIFIED") for text in page.texts)
    assert {"w[<script>]", "$x_1$", "complementary slackness", "1/4"} <= set(page.texts)
    assert "script" not in page.tags
    assert [link[:11] for link in page.links] == ["data:image/"] * 4
    assert {"<script>", "$x_1$"} <= set(page.image_texts(0))


def test_data_that_is_not_separable_gets_its_witness(data):
    data.write_text(DATA.replace("$x_1$", "身長") + "3.5,3,-no\n", encoding="utf-8")
    assert main(["verify", "data.csv", "--report", "out.html"]) == 3
    page = written(data)
    assert "NOT SEPARABLE: no hard margin exists." in page.texts
    assert {"common point", "身長"} <= set(page.image_texts(0))


@pytest.mark.parametrize("target", ["data.csv", "missing/out.html", "."])
def test_a_bad_target_is_refused_and_the_data_is_kept(data, target):
    assert main(["verify", "data.csv", "--report", target]) == 2
    assert data.read_text(encoding="utf-8") == DATA
    assert list(data.parent.iterdir()) == [data]


def test_without_matplotlib_the_extra_is_named(data, monkeypatch, capsys):
    monkeypatch.setattr(svmqp.errors, "find_spec", lambda name: name != "matplotlib" or None)
    assert main(["verify", "data.csv", "--report", "out.html"]) == 2
    assert ".[plot]" in capsys.readouterr().err


class Silent:
    name, forms = "<b>", ("primal", "dual")

    def solve(self, svm, form, settings):
        return svmqp.Claim("<i>failed")


def test_a_failure_is_never_shown_as_verified():
    page = Page(report_html(svmqp.verify(svmqp.SVMProblem([[0], [1]], [-1, 1], C=1), Silent())))
    assert any(text.startswith("NOT VERIFIED") for text in page.texts)
    assert not any(text.startswith("VERIFIED") for text in page.texts + page.image_texts(0))
    assert len(page.links) == 1
    assert not {"b", "i"} & page.tags


def test_each_failure_is_marked_and_noise_is_not_listed_as_support():
    problem = svmqp.SVMProblem([[3, 3], [4, 3], [1, 1]], [1, 1, -1], C=1)
    failed = svmqp.verify(problem, "osqp", raw=True, options={"max_iter": 10})
    assert report_html(failed).count('class="fails"') == len(failed.primal.certificate.failures) > 0
    page = report_html(svmqp.verify(problem, "clarabel", raw=True))
    assert "noise: 1 row beyond the margin" in page


def test_long_tables_are_cut_and_say_so():
    X, y = np.random.default_rng(0).normal(size=(60, 50)), np.resize([1, -1], 60)
    result = svmqp.verify(svmqp.SVMProblem(X, y, C=0.001))
    texts = Page(report_html(result)).texts
    assert "The 40 largest of 50 weights." in texts
    assert f"The 40 largest of {len(result.dual.support)} multipliers." in texts
