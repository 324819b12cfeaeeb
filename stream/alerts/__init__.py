"""Alerts, from the results topic to people: the terminal, a webhook, or any Apprise service."""
