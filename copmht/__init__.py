"""Live event tracking across news and social streams with CO-PMHT."""
