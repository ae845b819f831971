"""Jobs through Temporal, which queues them, takes heartbeats and notices a worker's death."""
