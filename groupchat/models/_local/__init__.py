"""The keyless model: fetching and converting its weights, and serving them with llama.cpp."""
