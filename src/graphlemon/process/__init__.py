"""The one supervisor that starts, confines and stops every child: none outlives its owner."""
