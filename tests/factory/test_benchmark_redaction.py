import asyncio

import pytest

from graphlemon.factory.sealed_text import redact

BENCHMARK = {
    "tests/test_acceptance_slug.py": """\
from textkit.slug import make_slug

CANARY_4711 = 1


def test_accents_vanish():
    # The hard case from the bug report
    assert make_slug("Crème Brûlée") == "creme-brulee"
"""
}


def redacted(text, public="make_slug is in textkit.slug"):
    async def is_public(piece):
        return piece in public

    return asyncio.run(redact(text, BENCHMARK, is_public))


@pytest.mark.parametrize(
    "quotation",
    [
        "tests/test_acceptance_slug.py",
        "test_acceptance_slug",
        "test_accents_vanish",
        "CANARY_4711",
        "The hard case from the bug report",
        "Crème Brûlée",
        "make_slug( 'Crème Brûlée' )\n  == 'creme-brulee",
    ],
)
def test_a_quotation_is_cut_out_however_it_is_spaced_or_quoted(quotation):
    assert redacted(f"See: {quotation}; mend it.") == "See: [withheld]; mend it."


def test_what_the_coder_can_read_anyway_and_the_jurors_own_words_stay():
    words = 'make_slug drops accents: make_slug("Señor") gives "se-or". See textkit/slug.py:5.'
    assert redacted(words) == words
    assert redacted("It should be creme-brulee.", public="as in creme-brulee") == (
        "It should be creme-brulee."
    )
