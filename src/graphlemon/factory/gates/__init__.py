"""The checks that the engine runs itself, because an agent's word is not evidence."""
