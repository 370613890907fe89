"""The adapters, tested through the real SDKs against a server on loopback."""
