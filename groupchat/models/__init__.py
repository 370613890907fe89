"""The providers' models. Each imports its SDK on first use.

This package may import `_transcript` and the layers below that.
"""

from ._anthropic import Anthropic
from ._azure import Azure
from ._local import Local
from ._ollama import Ollama
from ._openai_chat import OpenAIChat
from ._openai_responses import OpenAIResponses
from ._pydantic_ai import PydanticAI

__all__ = ["Anthropic", "Azure", "Local", "Ollama", "OpenAIChat", "OpenAIResponses", "PydanticAI"]
