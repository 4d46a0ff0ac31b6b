"""Replacing a method of moto's, or wrapping it."""

from moto.iam.models import IAMBackend as Iam

__all__ = ["Iam", "around", "method"]


def around(owner, name):
    def install(wrapper):
        original = getattr(owner, name)
        setattr(owner, name, lambda *args, **kwargs: wrapper(original, *args, **kwargs))
        return wrapper

    return install


def method(owner):
    return lambda function: setattr(owner, function.__name__, function)
