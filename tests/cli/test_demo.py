"""`memflow demo`."""


def test_the_demo_meets_a_need_follows_a_change_and_forgets_exactly(cli):
    shown = cli("demo").stdout
    learned, need, change, forget, restore, resume = shown.split("\n\n")[1:7]
    assert "restored: The user is allergic to peanuts." in restore
    assert "pnpm" in resume and "The rounding test still fails." in resume
    assert "given by the demo, not extracted" in learned
    assert "peanuts" in need
    assert "now:    The user lives in Tartu." in change and "before: The user lives in Riga." in change
    assert "Take a towel." in forget.partition("kept:")[2] and "now in 0 of" in forget
    assert "erased: The user's member number is 417293." in forget


def test_with_an_llm_the_demo_gives_no_fact(cli, llm):
    llm.knows("I'm allergic to peanuts", "The user is allergic to peanuts.", cues=["ordering dinner"])
    done = cli("demo", "--json")
    assert done.keys() >= {"status", "extraction", "recalls", "forgotten"} and done["forgotten"]
    assert done["given"] == [] and "peanuts" in done["prefetch"]["added"]
