"""What runs a chat. Start at `_loop`. It may import `_memory` and the layers below that."""
