"""The unattended service: receive, score and send, with every step recorded in a stored queue."""
