"""From weights to results: assignments, summaries and alerts under lasting ids."""
