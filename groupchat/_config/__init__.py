"""What a user declares: agents, strategies, phases, tools and guards. Nothing here runs a chat.

It may import `models` and the layers below that.
"""
