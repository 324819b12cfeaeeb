"""Quality and speed, each measured against peers within one run."""
