import functools
import unittest

__all__ = ["assert_raises", "make_decorator", "ok_", "raises"]

assert_raises = unittest.TestCase().assertRaises
make_decorator = functools.wraps


def ok_(condition, message=None):
    assert condition, message


def raises(*exceptions):
    def decorate(test):
        @functools.wraps(test)
        def checked(*args, **kwargs):
            assert_raises(exceptions, test, *args, **kwargs)

        return checked

    return decorate
