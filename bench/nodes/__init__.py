"""Drains, deletes and a lost node: Evenkeel and a Deployment through the same event."""
