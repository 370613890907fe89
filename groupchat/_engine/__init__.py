"""What runs a chat. Start at `_loop`. It may import `_config` and the layers below that."""
