"""Each of the onnx package's node tests matches, or is refused by name.

All are interpreted, and one for each operator is compiled too. With TENSORSCHED_ALL_CASES=1 in the
environment, all are compiled.
"""

import os

import pytest

from test.onnx.library import RefusedError
from test.onnx.node_cases import all_cases, outputs_of


def cases_to_compile():
    matching = [case for case in all_cases() if not case.refusal]
    if os.environ.get("TENSORSCHED_ALL_CASES"):
        return matching
    return list({case.operator: case for case in matching}.values())


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    """A folder for each case would take longer than the case."""
    return tmp_path_factory.mktemp("cases") / "m.onnx"


@pytest.mark.parametrize("case", all_cases(), ids=lambda case: case.name)
def test_a_node_case_matches_or_is_refused_by_name(library, path, case):
    if case.refusal:
        with pytest.raises(RefusedError, match=case.refusal):
            outputs_of(case, path, library.interpret)
    else:
        case.assert_matches(outputs_of(case, path, library.interpret))


@pytest.mark.parametrize("case", cases_to_compile(), ids=lambda case: case.name)
def test_a_node_case_matches_when_compiled(library, path, case):
    case.assert_matches(outputs_of(case, path, library.compile_and_run))
