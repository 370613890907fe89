"""A server on loopback that speaks the providers' formats, for tests with the real SDKs."""
