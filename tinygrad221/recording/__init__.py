"""What `Value` has beyond `engine`. Each of these modules adds its part when it is imported."""

from tinygrad221.recording import comparing, copying, fast, guards, micrograd, subclasses

__all__ = ["comparing", "copying", "fast", "guards", "micrograd", "subclasses"]
