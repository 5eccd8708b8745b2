import re

import numpy as np
import pytest

import stickslip
from stickslip.views.finding import Finding, Number


def _without_facts(fact):
    """What a finding says besides its numbers and names."""
    if isinstance(fact, list):
        return " ".join(map(_without_facts, fact))
    if not isinstance(fact, Finding):
        return ""
    return re.sub(r"{\w+}", "", fact.template) + _without_facts(list(fact.facts.values()))


def _stored(study, number: Number):
    group, _, name = number.source.rpartition("/")
    node = study[group] if group else study
    return node.attrs[name] if name in node.attrs else node.to_dataset()[name].sel(number.at).item()


@pytest.fixture
def grounded(tmp_path):
    """A study's findings by topic, once every number in them has been traced to its file."""

    def check(study):
        stickslip.save_study(study, tmp_path / "grounded.h5", overwrite=True)
        stored, topics = stickslip.open_study(tmp_path / "grounded.h5"), {}
        findings = stickslip.findings(study)
        assert findings == stickslip.findings(stored)
        for finding in findings:
            assert not re.search(r"\d", _without_facts(finding)), f"a bare number in: {finding}"
            for number in finding.numbers:
                assert number.source, f"{number} has no source in: {finding}"
                if number.at is not None:
                    np.testing.assert_equal(number.value, _stored(stored, number))
            topics.setdefault(finding.topic, []).append(finding)
        return topics

    return check
