"""What `Value` has beyond `engine`. Importing each of these modules adds its part."""

from tinygrad221.recording import comparing, copying, fast, guards, micrograd, subclasses

__all__ = ["comparing", "copying", "fast", "guards", "micrograd", "subclasses"]
