"""How much of a request we may take. All sizes here are in the provider's tokens."""
