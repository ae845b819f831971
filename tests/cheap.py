"""The smallest agent node, and a turn of known cost."""

AGENT = {"node_id": "a", "agent": "Go.", "model": "haiku", "retries": 0}
# On haiku, this is about a cent.
CENT = {"usage": {"input_tokens": 1, "output_tokens": 20_000}}
