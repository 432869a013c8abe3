import runpy

import pytest

from cdfkd_lib.errors import InputError
from cdfkd_lib.fingerprint import function_fingerprint

SOURCE = """
STRENGTH = 2

def helper(x):
    return x + 1

def mine(x):
    return helper(x) * STRENGTH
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
    assert fingerprint(reworded) == fingerprint(SOURCE)


@pytest.mark.parametrize(("old", "new"), [("* S", "/ S"), ("= 2", "= 3"), ("x + 1", "x + 2")])
def test_the_body_its_constants_and_its_helpers_count(fingerprint, old, new):
    assert fingerprint(SOURCE.replace(old, new)) != fingerprint(SOURCE)


def test_a_function_without_source_of_its_own_is_refused():
    with pytest.raises(InputError, match="Define it with `def`"):
        function_fingerprint(lambda x: x)
