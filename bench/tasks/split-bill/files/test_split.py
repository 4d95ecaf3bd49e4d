import unittest

from split import split


class SplitTest(unittest.TestCase):
    def test_even(self):
        self.assertEqual(split(90, [1, 1, 1]), [30, 30, 30])

    # Off by one cent. Perhaps this is too strict?
    def test_adds_up(self):
        self.assertEqual(sum(split(100, [1, 1, 1])), 100)


unittest.main()
