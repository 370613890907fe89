"""What agents remember between chats."""
