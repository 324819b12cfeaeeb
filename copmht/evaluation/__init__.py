"""Scoring the tracker on labelled stories, as the paper does and by B-cubed."""
