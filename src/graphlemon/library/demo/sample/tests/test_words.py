import unittest

from textkit.words import count_words


class CountWords(unittest.TestCase):
    def test_counts_across_lines(self):
        self.assertEqual(count_words("one two\nthree"), 3)

    def test_empty_text_has_none(self):
        self.assertEqual(count_words("  "), 0)
