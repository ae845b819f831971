"""The journal as data for the terminal, the report and the dashboard. It only reads."""
