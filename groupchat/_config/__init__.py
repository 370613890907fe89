"""What a user declares: agents, strategies, phases, tools and guards. Nothing here runs a chat.

It may import `embedders`, `models` and the layers below those.
"""
