"""Each command that a message names works as it is typed."""

import json
import re
import shlex

import pytest


def hinted(text):
    program, *arguments = shlex.split(re.search(r"`(.+?)`", text)[1])
    assert program == "hermes"
    return arguments


@pytest.mark.slow
def test_doctor_names_a_cloned_profile_and_its_hints_work(hermes, configure, home):
    configure(extraction=False)
    hermes("profile", "create", "work", "--clone", "--no-alias")
    (problem,) = json.JSONDecoder().raw_decode(hermes("memflow", "doctor", "--json", code=1))[0]["problems"]
    assert "profile work" in problem
    hermes.env["MEMFLOW_EMBEDDING_PROVIDER"] = "none"
    hermes(*hinted(problem))

    refusal = hermes("-p", "work", "memflow", "--workspace", "lab", "entities", "Nobody", code=2)
    assert hinted(refusal) == ["-p", "work", "memflow", "entities"]
