"""The files that a report is written as."""
