"""`/v1`: OpenAI's API, for its official clients."""
