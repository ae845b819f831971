"""What the Org Graph does at each station, and the manifests of the nodes that it runs there."""
