"""The package registries that a job may reach, and the user's settings for them."""
