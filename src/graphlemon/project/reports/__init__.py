"""The report formats that several runners share, and what every reader returns."""
