"""Taking content back: admit the request, block, erase, verify, sign."""
