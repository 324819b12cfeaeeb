"""The web view: results -> `index` -> `queries` -> JSON -> the page in `static/`."""
