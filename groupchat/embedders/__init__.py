"""Embedders turn texts into vectors, for `SemanticSelector` and `Memory`.

Any function from a list of texts to a vector for each, sync or async, is an embedder too.
This package may import `models` and the layers below that.
"""

from ._embedder import Embedder, EmbedderLike
from ._minilm import MiniLM
from ._openai import OpenAIEmbeddings

__all__ = ["Embedder", "EmbedderLike", "MiniLM", "OpenAIEmbeddings"]
