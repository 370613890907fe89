"""What agents remember between chats. It may import `_config` and the layers below that."""
