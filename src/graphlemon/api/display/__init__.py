"""The journal as data for displays. Everything here only reads."""
