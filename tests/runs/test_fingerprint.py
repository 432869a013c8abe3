import runpy

import pytest

from cdfkd_lib.errors import InputError
from cdfkd_lib.fingerprint import function_fingerprint

SOURCE = """
from types import SimpleNamespace

STRENGTH = 2
options = SimpleNamespace(kinds={"fog"})
kind = "unused"

def helper(x):
    return x + 1

def mine(x):
    return helper(x) * STRENGTH + sum(len(kind) for kind in options.kinds)
"""


@pytest.fixture
def fingerprint(tmp_path):
    def of(source):
        path = tmp_path / f"cell_{len(list(tmp_path.iterdir()))}.py"
        path.write_text(source)
        return function_fingerprint(runpy.run_path(str(path))["mine"])

    return of


def test_comments_docstrings_and_layout_do_not_count(fingerprint):
    reworded = SOURCE.replace("mine(x):", 'mine( x ):  # why\n    """What."""\n')
    reworded = reworded.replace("unused", "a global that only shares its name with a loop's")
    assert fingerprint(reworded) == fingerprint(SOURCE)


@pytest.mark.parametrize(
    ("old", "new"), [("* S", "/ S"), ("= 2", "= 3"), ("x + 1", "x + 2"), ("fog", "snow")]
)
def test_the_body_its_constants_and_its_helpers_count(fingerprint, old, new):
    assert fingerprint(SOURCE.replace(old, new)) != fingerprint(SOURCE)


def test_a_function_without_source_of_its_own_is_refused():
    with pytest.raises(InputError, match="Define it with `def`"):
        function_fingerprint(lambda x: x)
