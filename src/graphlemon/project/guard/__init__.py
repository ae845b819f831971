"""The guard gate's static half: a change may add tests, but not weaken old ones or their runner."""
