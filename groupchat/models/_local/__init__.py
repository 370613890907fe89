"""The keyless model: fetching and converting its weights, and serving them with llama.cpp."""

from ._model import Local

__all__ = ["Local"]
